package io.dimkey;

import io.dimkey.v1.DimensionSpec;
import io.dimkey.v1.ExportReply;
import io.dimkey.v1.ExportRequest;
import io.dimkey.v1.ImportOptions;
import io.dimkey.v1.ImportReply;
import io.dimkey.v1.ImportRequest;
import io.dimkey.v1.KeysGrpc;
import io.dimkey.v1.ReverseReply;
import io.dimkey.v1.ReverseRequest;
import io.dimkey.v1.Rows;
import io.dimkey.v1.TransferGrpc;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * One dimension. Thread-safe. It refuses to work on another that was made under the same name.
 *
 * <p>Where a call takes keys, a key of one part is a value, and one of several is a {@code List} of
 * values. A {@link Values} is the fastest list of the first kind.
 */
public final class Dimension {
  private static final int REVERSE_BATCH = 65_536;

  private final Connection connection;
  private final io.dimkey.v1.Dimension description;
  private final List<String> parts;
  private final KeyPlan plan;

  Dimension(Connection connection, io.dimkey.v1.Dimension description) {
    this.connection = connection;
    this.description = description;
    parts = Fields.names(spec().getKeyList());
    Keying keying = Keying.of(name(), parts.toArray(new String[0]));
    Target target = Planner.bind(keying, keying.mappings.get(0), description);
    plan = new KeyPlan(keying, Collections.singletonList(target));
  }

  public String name() {
    return spec().getName();
  }

  /** The definition, as it was when this object was made. */
  public DimensionSpec spec() {
    return description.getSpec();
  }

  /** Each key's id, made on first sight. */
  public long[] getOrCreate(List<?> keys) {
    return Answers.fetch(connection, plan, true, frameOf(keys)).column(0).toLongArray();
  }

  /** Each key's id as a Long, or null if it is not known. */
  public Values lookup(List<?> keys) {
    return Answers.fetch(connection, plan, false, frameOf(keys)).column(0);
  }

  /** Each id's key, or null if it has none. */
  public List<Object> reverse(long... ids) {
    Frame keys = reverseParts(ids);
    List<Object> found = new ArrayList<>(ids.length);
    for (int row = 0; row < ids.length; row++) {
      List<Object> key = keys.row(row);
      boolean none = Collections.frequency(key, null) == key.size();
      found.add(none ? null : key.size() == 1 ? key.get(0) : key);
    }
    return found;
  }

  private Frame reverseParts(long[] ids) {
    Values column = Values.ofLongs(ids);
    FrameBuilder keys = new FrameBuilder(parts, ids.length);
    while (keys.size() < ids.length) {
      ReverseRequest request =
          ReverseRequest.newBuilder()
              .setDimension(name())
              .setDimensionId(description.getId())
              .setIds(column.toWire(keys.size(), Math.min(ids.length, keys.size() + REVERSE_BATCH)))
              .build();
      ReverseReply reply = connection.call(KeysGrpc.getReverseMethod(), request);
      keys.addAll(reply.getPartsList());
    }
    return keys.build();
  }

  /** Takes a warehouse's keys with their ids. A clash is refused before anything is written. */
  public ImportReply importIds(List<?> keys, long[] ids) {
    return importIds(keys, ids, ImportOptions.getDefaultInstance());
  }

  /** As {@link #importIds(List, long[])}, with options such as a dry run or special ids. */
  public ImportReply importIds(List<?> keys, long[] ids, ImportOptions options) {
    List<ImportRequest> requests = new ArrayList<>();
    List<Rows> batches = frameOf(keys).with("(id)", Values.ofLongs(ids)).batches(Frame.BATCH_ROWS);
    for (Rows rows : batches) {
      ImportRequest.Builder request =
          ImportRequest.newBuilder()
              .addAllParts(rows.getColumnsList().subList(0, parts.size()))
              .setIds(rows.getColumns(parts.size()))
              .setLast(requests.size() == batches.size() - 1);
      if (requests.isEmpty()) {
        request.setOptions(options.toBuilder().setDimension(name()));
      }
      requests.add(request.build());
    }
    return connection.upload(TransferGrpc.getImportMethod(), requests);
  }

  /** A consistent copy, in order of id, with the unknown member. */
  public Download<ExportReply> export() {
    return new Download<>(
        connection,
        TransferGrpc.getExportMethod(),
        ExportRequest.newBuilder().setDimension(name()).build(),
        ExportReply::getFieldsList,
        ExportReply::getRows);
  }

  private Frame frameOf(List<?> keys) {
    if (parts.size() == 1) {
      return Frame.of(parts.get(0), keys);
    }
    FrameBuilder frame = new FrameBuilder(parts, keys.size());
    for (Object key : keys) {
      if (key == null) {
        frame.add(new Object[parts.size()]);
      } else {
        frame.add(key instanceof List ? ((List<?>) key).toArray() : new Object[] {key});
      }
    }
    return frame.build();
  }
}
