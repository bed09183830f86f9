package io.dimkey;

import io.dimkey.v1.LoadOptions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * How to read some rows as members of a dimension: the options of load. A column that no option
 * names is the attribute of its own name.
 */
public final class Loading extends TimedOptions<Loading> {
  private static final long serialVersionUID = 1L;

  final List<String> key;
  LoadOptions options;
  boolean create;
  List<String> history = List.of();
  Map<String, String> columnsOfAttributes = Map.of();
  List<String> ignored = List.of();
  String endColumn;
  String deletedColumn;
  String idColumn;
  String memberIdColumn;
  String inferredColumn;
  List<Long> specialIds = List.of();

  private Loading(String dimension, List<String> key) {
    this.key = key;
    options = LoadOptions.newBuilder().setDimension(dimension).build();
  }

  /** For this dimension, with a column for each part of its key. */
  public static Loading of(String dimension, String... keyColumns) {
    return new Loading(dimension, List.of(keyColumns));
  }

  /** Makes a missing dimension, typed after the columns. The named attributes keep history. */
  public Loading create(String... attributesWithHistory) {
    return with(copy -> {
      copy.create = true;
      copy.history = List.of(attributesWithHistory);
    });
  }

  /** Reads an attribute from a column of another name. */
  public Loading attr(String name, String column) {
    Map<String, String> columns = new LinkedHashMap<>(columnsOfAttributes);
    columns.put(name, column);
    return with(copy -> copy.columnsOfAttributes = columns);
  }

  public Loading ignore(String column) {
    return with(copy -> copy.ignored = plus(ignored, column));
  }

  /** The column with the first instant at which each row no longer holds. */
  public Loading toColumn(String column) {
    return set(flags -> flags.setEndsAreLastDays(false)).with(copy -> copy.endColumn = column);
  }

  /** The column with the last day on which each row holds. */
  public Loading throughColumn(String column) {
    return set(flags -> flags.setEndsAreLastDays(true)).with(copy -> copy.endColumn = column);
  }

  /** The column that is true where a row deletes its member. */
  public Loading deletedColumn(String column) {
    return with(copy -> copy.deletedColumn = column);
  }

  /** Every row deletes its member. Only the key and the time are read. */
  public Loading delete(boolean value) {
    return set(flags -> flags.setDeleteAll(value));
  }

  /** The rows are the whole dimension, so other members are closed at the time {@code at}. */
  public Loading full(boolean value) {
    return set(flags -> flags.setFull(value));
  }

  /** Takes a full load even if it is empty, or has fewer than half of the live members. */
  public Loading allowShrink(boolean value) {
    return set(flags -> flags.setAllowShrink(value));
  }

  /** Replaces what was loaded for the same key and instant, rather than refuse it. */
  public Loading correct(boolean value) {
    return set(flags -> flags.setCorrect(value));
  }

  /** Checks and counts, but changes nothing. */
  public Loading dryRun(boolean value) {
    return set(flags -> flags.setDryRun(value));
  }

  /** Lists rows with a bad value in the reply, instead of failing. */
  public Loading rejects(boolean value) {
    return set(flags -> flags.setRejects(value));
  }

  /** For an import: the column with each row's id. */
  public Loading idColumn(String column) {
    return with(copy -> copy.idColumn = column);
  }

  /** For an import of versions: the column with the id of each one's member. */
  public Loading memberIdColumn(String column) {
    return with(copy -> copy.memberIdColumn = column);
  }

  /** For an import: the column that is true where the member is inferred. */
  public Loading inferredColumn(String column) {
    return with(copy -> copy.inferredColumn = column);
  }

  /** For an import: the id of a row such as "Not applicable", which matches no key. */
  public Loading special(long id) {
    return with(copy -> copy.specialIds = plus(specialIds, id));
  }

  /** Which of these columns are read. */
  public List<String> inputs(List<String> columns) {
    List<String> named = namedColumns();
    named.forEach(column -> Frame.find(columns, column));
    ignored.forEach(column -> Frame.find(columns, column));
    List<String> inputs = new ArrayList<>(columns);
    inputs.removeIf(column ->
        Frame.indexOf(named, column) < 0
            && (options.getDeleteAll() || Frame.indexOf(ignored, column) >= 0));
    return inputs;
  }

  List<String> namedColumns() {
    List<String> named = new ArrayList<>(key);
    named.addAll(columnsOfAttributes.values());
    named.addAll(
        Arrays.asList(
            atColumn, endColumn, deletedColumn, idColumn, memberIdColumn, inferredColumn));
    named.removeIf(column -> column == null);
    return named;
  }

  private Loading set(UnaryOperator<LoadOptions.Builder> change) {
    return with(copy -> copy.options = change.apply(options.toBuilder()).build());
  }
}
