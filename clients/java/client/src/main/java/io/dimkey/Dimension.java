package io.dimkey;

import io.dimkey.v1.DimensionSpec;
import io.dimkey.v1.EraseReply;
import io.dimkey.v1.EraseRequest;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.ExportForm;
import io.dimkey.v1.ExportReply;
import io.dimkey.v1.ExportRequest;
import io.dimkey.v1.HistoryGrpc;
import io.dimkey.v1.ImportReply;
import io.dimkey.v1.KeysGrpc;
import io.dimkey.v1.LoadReply;
import io.dimkey.v1.RenameReply;
import io.dimkey.v1.RenameRequest;
import io.dimkey.v1.ReverseReply;
import io.dimkey.v1.ReverseRequest;
import io.dimkey.v1.Rows;
import io.dimkey.v1.TransferGrpc;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.RandomAccess;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;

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
    this(connection, description, UnaryOperator.identity());
  }

  private Dimension(
      Connection connection, io.dimkey.v1.Dimension description, UnaryOperator<Keying> options) {
    this.connection = connection;
    this.description = description;
    parts = Fields.names(spec().getKeyList());
    Keying keying = options.apply(Keying.of(name(), parts.toArray(String[]::new)));
    Target target = new Target(keying, keying.mappings.get(0), description);
    plan = new KeyPlan(keying, List.of(target));
  }

  /** A view of a dimension with history whose ids are those of the versions at this time. */
  public Dimension at(Instant time) {
    return new Dimension(connection, description, keying -> keying.at(time));
  }

  /** A view of a dimension with history whose ids are those of its members. */
  public Dimension members() {
    return new Dimension(connection, description, keying -> keying.member(true));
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
    return idsOf(keys, true).toLongArray();
  }

  /** Each key's id as a Long, or null if it is not known. */
  public Values lookup(List<?> keys) {
    return idsOf(keys, false);
  }

  private Values idsOf(List<?> keys, boolean create) {
    if (keys instanceof Values || !(keys instanceof RandomAccess)) {
      return Answers.fetch(connection, plan, create, frameOf(keys)).column(0);
    }
    IntFunction<Frame> pack =
        from -> frameOf(keys.subList(from, from + Math.min(Batching.MAX_ROWS, keys.size() - from)));
    return Answers.fetch(connection, plan, create, keys.size(), pack).column(0);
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
    Frame frame = frameOf(keys).with("(id)", Values.ofLongs(ids));
    Loading loading = Loading.of(name(), parts.toArray(String[]::new)).idColumn("(id)");
    return new Loader(connection, loading, frame.fields(), List.of(frame)).importRows();
  }

  /** A consistent copy of the members, in order of id, with the unknown member. */
  public Download<ExportReply> export() {
    return export(ExportForm.EXPORT_FORM_MEMBERS, "");
  }

  /** Members, versions or moved ranges: all, or those changed since an earlier export's cursor. */
  public Download<ExportReply> export(ExportForm form, String since) {
    return new Download<>(
        connection,
        TransferGrpc.getExportMethod(),
        ExportRequest.newBuilder().setDimension(name()).setForm(form).setSince(since).build(),
        ExportReply::getFieldsList,
        ExportReply::getRows);
  }

  /**
   * Marks members as deleted from this time on: text to be parsed, or "now". They keep their ids.
   */
  public LoadReply delete(List<?> keys, String at) {
    Loading loading = Loading.of(name(), parts.toArray(String[]::new)).delete(true).at(at);
    loading.options = loading.options.toBuilder().setDimensionId(description.getId()).build();
    Frame frame = frameOf(keys);
    return new Loader(connection, loading, frame.fields(), List.of(frame)).load();
  }

  /** Gives up to 100,000 members other keys, all or none. An old key still leads to its member. */
  public RenameReply rename(List<?> oldKeys, List<?> newKeys) {
    RenameRequest request =
        RenameRequest.newBuilder()
            .setDimension(name())
            .setDimensionId(description.getId())
            .addAllOldParts(frameOf(oldKeys).toWire(0, oldKeys.size()).getColumnsList())
            .addAllNewParts(frameOf(newKeys).toWire(0, newKeys.size()).getColumnsList())
            .setRequestId(RequestIds.next())
            .build();
    return connection.upload(HistoryGrpc.getRenameMethod(), List.of(request));
  }

  /**
   * Removes members' keys and attributes for good, and retires their ids. It is all or nothing,
   * unless the server refuses so much at once: then the keys go in several requests.
   */
  public EraseReply erase(List<?> keys) {
    Frame frame = frameOf(keys);
    try {
      return erase(frame.toWire(0, frame.size()));
    } catch (DimkeyException e) {
      if (e.code() != ErrorCode.ERROR_CODE_TOO_LARGE || e.row() > 0) {
        throw e;
      }
      return eraseInBatches(frame);
    }
  }

  private EraseReply eraseInBatches(Frame keys) {
    EraseReply.Builder total = EraseReply.newBuilder();
    Batching.of(parts.size())
        .send(
            keys,
            batch -> {
              EraseReply reply = erase(batch);
              total.setMembers(total.getMembers() + reply.getMembers());
              total.setIds(total.getIds() + reply.getIds());
              total.setUnknown(total.getUnknown() + reply.getUnknown());
            });
    return total.build();
  }

  private EraseReply erase(Rows keys) {
    EraseRequest request =
        EraseRequest.newBuilder()
            .setDimension(name())
            .setDimensionId(description.getId())
            .addAllParts(keys.getColumnsList())
            .setRequestId(RequestIds.next())
            .build();
    return connection.upload(HistoryGrpc.getEraseMethod(), List.of(request));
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
        frame.add(key instanceof List<?> values ? values.toArray() : new Object[] {key});
      }
    }
    return frame.build();
  }
}
