package io.dimkey;

import com.google.common.collect.Iterables;
import io.dimkey.v1.CheckAndPutRequest;
import io.dimkey.v1.CreateIndexRequest;
import io.dimkey.v1.DeleteRequest;
import io.dimkey.v1.Explanation;
import io.dimkey.v1.GetRequest;
import io.dimkey.v1.IncrementRequest;
import io.dimkey.v1.IndexProgress;
import io.dimkey.v1.LoadTableRequest;
import io.dimkey.v1.PutRequest;
import io.dimkey.v1.Rows;
import io.dimkey.v1.ScanReply;
import io.dimkey.v1.ScanRequest;
import io.dimkey.v1.SplitRequest;
import io.dimkey.v1.TableKind;
import io.dimkey.v1.TablesGrpc;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * A table, or a dimension seen as one. Thread-safe.
 *
 * <p>A table of cells has the fields row, family, column, timestamp and value. A write of up to
 * 16,384 rows and about 1 MiB is all or nothing, and a retry never applies it twice.
 */
public final class Table {
  private static final List<String> CELL_KEY = List.of("row", "family", "column", "timestamp");

  private final Connection connection;
  private final io.dimkey.v1.Table description;

  Table(Connection connection, io.dimkey.v1.Table description) {
    this.connection = connection;
    this.description = description;
  }

  public String name() {
    return description.getSpec().getName();
  }

  /** Its definition, fields and indexes, as they were when this object was made. */
  public io.dimkey.v1.Table description() {
    return description;
  }

  /** Writes rows whose columns are named after fields. Each replaces the row of its key whole. */
  public void put(Frame rows) {
    inBatches(
        rows,
        batch -> {
          PutRequest.Builder request = PutRequest.newBuilder().setTable(name());
          request.addAllNames(rows.names()).addAllColumns(batch.getColumnsList());
          connection.call(
              TablesGrpc.getPutMethod(), request.setRequestId(RequestIds.next()).build());
        });
  }

  /**
   * As {@link #put}, but first checks all the rows and refuses a key that comes again with other
   * values. It is also faster for many rows. Returns how many rows replaced others.
   */
  public long load(Frame rows) {
    LoadTableRequest.Builder first = LoadTableRequest.newBuilder();
    first
        .getOptionsBuilder()
        .setTable(name())
        .addAllNames(rows.names())
        .setRequestId(RequestIds.next());
    Iterable<LoadTableRequest> requests =
        Iterables.concat(
            List.of(first.build()),
            Iterables.transform(
                Batching.of(rows.names().size()).forUpload().cut(rows),
                batch ->
                    LoadTableRequest.newBuilder().addAllColumns(batch.getColumnsList()).build()),
            List.of(LoadTableRequest.newBuilder().setLast(true).build()));
    return connection.upload(TablesGrpc.getLoadTableMethod(), requests).getReplaced();
  }

  /**
   * Deletes the rows of these keys, and says how many. For cells the columns are row, and then
   * optionally family, column and timestamp.
   */
  public long delete(Frame keys) {
    long[] deleted = {0};
    inBatches(
        inKeyOrder(keys),
        batch -> {
          DeleteRequest.Builder request = DeleteRequest.newBuilder().setTable(name());
          request.addAllKeys(batch.getColumnsList()).setRequestId(RequestIds.next());
          deleted[0] += connection.call(TablesGrpc.getDeleteMethod(), request.build()).getDeleted();
        });
    return deleted[0];
  }

  /** Adds to counters in cells: the columns are row, family, column and amount. Gives each sum. */
  public List<Long> increment(Frame cells) {
    List<Long> sums = new ArrayList<>();
    inBatches(
        cells.select(List.of("row", "family", "column", "amount")),
        batch -> {
          IncrementRequest.Builder request = IncrementRequest.newBuilder().setTable(name());
          request.addAllColumns(batch.getColumnsList()).setRequestId(RequestIds.next());
          sums.addAll(
              connection.call(TablesGrpc.getIncrementMethod(), request.build()).getValuesList());
        });
    return sums;
  }

  /**
   * Puts each value if its cell holds the expected one, or none for NULL, and says where it did.
   * The columns are row, family, column, expected and value, and optionally put_family and
   * put_column.
   */
  public List<Boolean> checkAndPut(Frame cells) {
    List<String> names =
        List.of("row", "family", "column", "expected", "value", "put_family", "put_column");
    List<Boolean> applied = new ArrayList<>();
    inBatches(
        cells.select(names.subList(0, cells.names().size() > 5 ? 7 : 5)),
        batch -> {
          CheckAndPutRequest.Builder request = CheckAndPutRequest.newBuilder().setTable(name());
          request.addAllColumns(batch.getColumnsList()).setRequestId(RequestIds.next());
          applied.addAll(
              connection.call(TablesGrpc.getCheckAndPutMethod(), request.build()).getAppliedList());
        });
    return applied;
  }

  /** The rows of these keys, in their order. Keys are as for {@link #delete}, without timestamp. */
  public Frame get(Frame keys) {
    return get(keys, Scan.all());
  }

  /** As {@link #get(Frame)}, with the fields, versions and time that the scan chooses. */
  public Frame get(Frame keys, Scan what) {
    FrameBuilder found = null;
    Frame parts = inKeyOrder(keys);
    for (Rows batch : Batching.of(parts.names().size()).cut(parts)) {
      GetRequest.Builder request = GetRequest.newBuilder().setTable(name());
      request.addAllKeys(batch.getColumnsList()).setOptions(what.toReadOptions());
      Download<ScanReply> rows =
          new Download<>(
              connection,
              TablesGrpc.getGetMethod(),
              request.build(),
              ScanReply::getFieldsList,
              ScanReply::getRows);
      found = found != null ? found : new FrameBuilder(Fields.names(rows.fields()), keys.size());
      rows.drainTo(found);
    }
    return found.build();
  }

  /** One consistent view, in order of row key or of the index that is used. */
  public Download<ScanReply> scan(Scan scan) {
    return scan(scan.toRequest(name()));
  }

  private Download<ScanReply> scan(ScanRequest.Builder request) {
    return new Download<>(
        connection,
        TablesGrpc.getScanMethod(),
        request.build(),
        ScanReply::getFieldsList,
        ScanReply::getRows);
  }

  /** How many rows the scan would return. */
  public long count(Scan scan) {
    ScanRequest.Builder request = scan.toRequest(name());
    request.getOptionsBuilder().clearSelect().setCountOnly(true);
    long[] rows = {0};
    scan(request).drain(reply -> rows[0] += reply.getRowCount());
    return rows[0];
  }

  /** Runs the scan, and gives its ranges, its index, and the rows read against those returned. */
  public Explanation explain(Scan scan) {
    Download<ScanReply> replies = scan(scan.toRequest(name()).setExplain(true));
    replies.drain(reply -> {});
    return replies.lastReply().getExplanation();
  }

  /** Cuts a scan into at most so many of about equal size; with 0, into one for each 64 MiB. */
  public List<Scan> split(Scan scan, int count) {
    SplitRequest request =
        SplitRequest.newBuilder().setScan(scan.toRequest(name())).setCount(count).build();
    List<Scan> parts = new ArrayList<>();
    connection
        .upload(TablesGrpc.getSplitMethod(), List.of(request))
        .getSplitsList()
        .forEach(range -> parts.add(scan.within(range)));
    return parts;
  }

  /** Indexes a column while writes go on, and returns once scans can use the index. */
  public void createIndex(String column) {
    CreateIndexRequest request =
        CreateIndexRequest.newBuilder().setTable(name()).setColumn(column).build();
    new Download<IndexProgress>(
            connection,
            TablesGrpc.getCreateIndexMethod(),
            request,
            progress -> List.of(),
            progress -> Rows.getDefaultInstance())
        .drain(progress -> {});
  }

  private Frame inKeyOrder(Frame keys) {
    return keys.select(
        description.getKind() == TableKind.TABLE_KIND_CELLS
            ? CELL_KEY.subList(0, Math.min(keys.names().size(), CELL_KEY.size()))
            : description.getKeyList());
  }

  private static void inBatches(Frame rows, Consumer<Rows> write) {
    Batching.of(rows.names().size()).send(rows, write);
  }
}
