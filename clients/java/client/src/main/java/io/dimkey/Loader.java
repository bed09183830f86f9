package io.dimkey;

import com.google.common.collect.Iterables;
import io.dimkey.v1.Column;
import io.dimkey.v1.DimensionSpec;
import io.dimkey.v1.Field;
import io.dimkey.v1.HistoryGrpc;
import io.dimkey.v1.ImportOptions;
import io.dimkey.v1.ImportReply;
import io.dimkey.v1.ImportRequest;
import io.dimkey.v1.LoadOptions;
import io.dimkey.v1.LoadReply;
import io.dimkey.v1.LoadRequest;
import io.dimkey.v1.Observations;
import io.dimkey.v1.Rows;
import io.dimkey.v1.TransferGrpc;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/** Streams frames to the server as a {@link Loading} says: as a load, or as an import. */
final class Loader {
  private final Connection connection;
  private final Loading loading;
  private final List<Field> fields;
  private final List<String> inputs;
  private final Iterable<Frame> frames;
  private final Map<String, String> columnsOfAttributes;

  Loader(Connection connection, Loading loading, List<Field> fields, Iterable<Frame> frames) {
    this.connection = connection;
    this.loading = loading;
    this.fields = fields;
    this.frames = frames;
    inputs = loading.inputs(Fields.names(fields));
    columnsOfAttributes = new LinkedHashMap<>(loading.columnsOfAttributes);
    List<String> named = loading.namedColumns();
    for (String column : inputs) {
      if (Frame.indexOf(named, column) < 0
          && columnsOfAttributes.put(Fields.nameFor(column), column) != null) {
        throw DimkeyException.invalid("two columns would be the attribute " + column);
      }
    }
  }

  LoadReply load() {
    if (loading.idColumn != null
        || loading.memberIdColumn != null
        || loading.inferredColumn != null) {
      throw DimkeyException.invalid("only an import takes ids or a column of inferred members");
    }
    LoadOptions.Builder options =
        loading.options.toBuilder()
            .addAllAttributes(columnsOfAttributes.keySet())
            .setAt(loading.at)
            .setTextOptions(loading.text)
            .setRequestId(RequestIds.next());
    if (loading.create) {
      options.setCreate(draft());
    }
    return connection.upload(
        HistoryGrpc.getLoadMethod(),
        stream(
            LoadRequest.newBuilder().setOptions(options).build(),
            rows ->
                LoadRequest.newBuilder()
                    .addAllParts(columns(rows, loading.key))
                    .setObservations(observations(rows))
                    .build(),
            LoadRequest.newBuilder().setLast(true).build()));
  }

  ImportReply importRows() {
    LoadOptions flags = loading.options;
    boolean onlyLoads =
        flags.getFull() || flags.getDeleteAll() || flags.getCorrect() || !loading.at.isEmpty();
    if (loading.idColumn == null || onlyLoads) {
      throw DimkeyException.invalid(
          "an import needs idColumn, and takes no at, full, delete or correct");
    }
    ImportOptions.Builder options =
        ImportOptions.newBuilder()
            .setDimension(flags.getDimension())
            .addAllAttributes(columnsOfAttributes.keySet())
            .addAllSpecialIds(loading.specialIds)
            .setDryRun(flags.getDryRun())
            .setRejects(flags.getRejects())
            .setEndsAreLastDays(flags.getEndsAreLastDays())
            .setTextOptions(loading.text);
    if (loading.create) {
      options.setCreate(draft());
    }
    ImportRequest none = importRequest(new FrameBuilder(inputs, 0).build().toWire(0, 0));
    return connection.upload(
        TransferGrpc.getImportMethod(),
        stream(
            none.toBuilder().setOptions(options).build(),
            this::importRequest,
            none.toBuilder().setLast(true).build()));
  }

  private ImportRequest importRequest(Rows rows) {
    ImportRequest.Builder request =
        ImportRequest.newBuilder().addAllParts(columns(rows, loading.key));
    Observations observations = observations(rows);
    if (!observations.equals(Observations.getDefaultInstance())) {
      request.setObservations(observations);
    }
    take(rows, loading.idColumn, request::setIds);
    take(rows, loading.memberIdColumn, request::setMemberIds);
    take(rows, loading.inferredColumn, request::setInferred);
    return request.build();
  }

  private <Q> Iterable<Q> stream(Q first, Function<Rows, Q> middle, Q last) {
    Batching batching = Batching.of(sentPlaces(), Batching.MAX_ROWS).forUpload();
    Iterable<Rows> batches =
        Iterables.concat(Iterables.transform(frames, frame -> batching.cut(frame.select(inputs))));
    return Iterables.concat(
        List.of(first), Iterables.transform(batches, middle::apply), List.of(last));
  }

  /** A column that an option names travels once for each use. Any other is one attribute. */
  private int[] sentPlaces() {
    List<String> sent = loading.namedColumns();
    inputs.stream().filter(column -> Frame.indexOf(sent, column) < 0).toList().forEach(sent::add);
    return sent.stream().mapToInt(column -> Frame.find(inputs, column)).toArray();
  }

  private Observations observations(Rows rows) {
    Observations.Builder observations =
        Observations.newBuilder().addAllAttributes(columns(rows, columnsOfAttributes.values()));
    take(rows, loading.atColumn, observations::setTimes);
    take(rows, loading.endColumn, observations::setEnds);
    take(rows, loading.deletedColumn, observations::setDeleted);
    return observations.build();
  }

  private List<Column> columns(Rows rows, Collection<String> names) {
    List<Column> columns = new ArrayList<>();
    names.forEach(name -> take(rows, name, columns::add));
    return columns;
  }

  private void take(Rows rows, String name, Consumer<Column> target) {
    if (name != null) {
      target.accept(rows.getColumns(Frame.find(inputs, name)));
    }
  }

  private DimensionSpec draft() {
    DimensionSpec.Builder spec =
        DimensionSpec.newBuilder()
            .setName(loading.options.getDimension())
            .addAllNulls(loading.text.getNullsList());
    loading.key.forEach(column -> spec.addKey(fieldFor(Fields.nameFor(column), column)));
    List<String> attributes = new ArrayList<>(columnsOfAttributes.keySet());
    loading.history.forEach(name -> Frame.find(attributes, name));
    columnsOfAttributes.forEach((name, column) ->
        spec.addAttributesBuilder()
            .setField(fieldFor(name, column))
            .setHistory(Frame.indexOf(loading.history, name) >= 0));
    return spec.build();
  }

  private Field fieldFor(String name, String column) {
    return fields.get(Frame.find(Fields.names(fields), column)).toBuilder().setName(name).build();
  }
}
