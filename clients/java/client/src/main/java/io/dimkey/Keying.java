package io.dimkey;

import io.dimkey.v1.DimensionPreview;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.OnMiss;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Which id columns to add to some facts, and how: the options of assign and lookup. */
public final class Keying extends Options<Keying> {
  private static final long serialVersionUID = 1L;
  private static final String EVERY_DIMENSION = "";

  List<KeyMapping> mappings = Collections.emptyList();
  boolean create;
  OnMiss onMiss = OnMiss.ON_MISS_EMPTY;
  String rejects;
  private Map<String, Long> maxNew = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  Keying() {}

  /** Starts with one key, written {@code [OUT:]DIM=COL[,COL...]}. */
  public static Keying of(String key) {
    return new Keying().key(key);
  }

  /** Starts with one key: {@code [OUT:]DIM}, and columns whose names may hold anything. */
  public static Keying of(String target, String... columns) {
    return new Keying().key(target, columns);
  }

  /** Adds a key, written {@code [OUT:]DIM=COL[,COL...]}. */
  public Keying key(String key) {
    return with(copy -> copy.mappings = plus(mappings, KeyMapping.parse(key)));
  }

  /** Adds a key: {@code [OUT:]DIM}, and columns whose names may hold anything. */
  public Keying key(String target, String... columns) {
    KeyMapping mapping = new KeyMapping(target, new ArrayList<>(Arrays.asList(columns)));
    return with(copy -> copy.mappings = plus(mappings, mapping));
  }

  /** Whether assign makes missing dimensions, with parts named and typed after the columns. */
  public Keying create(boolean value) {
    return with(copy -> copy.create = value);
  }

  /** What lookup gives for a key that is not known. The default is NULL. */
  public Keying onMiss(OnMiss value) {
    return with(copy -> copy.onMiss = value);
  }

  /**
   * Adds a text column of this name, with the cause, for rows that have a bad value. They then get
   * NULL for every id, instead of failing the call.
   */
  public Keying rejects(String column) {
    return with(copy -> copy.rejects = column);
  }

  /**
   * Refuses a run that would create more keys than this in any dimension, before it creates any.
   */
  public Keying maxNew(long keys) {
    return maxNew(EVERY_DIMENSION, keys);
  }

  /** As {@link #maxNew(long)} for one dimension, for which it counts instead. */
  public Keying maxNew(String dimension, long keys) {
    if (keys < 0) {
      throw DimkeyException.invalid("max-new cannot be negative");
    }
    Map<String, Long> limits = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    limits.putAll(maxNew);
    limits.put(dimension, keys);
    return with(copy -> copy.maxNew = limits);
  }

  public boolean hasMaxNew() {
    return !maxNew.isEmpty();
  }

  /** The columns of the facts that are read, each once, in order of first mention. */
  public List<String> inputs() {
    List<String> inputs = new ArrayList<>();
    for (KeyMapping mapping : mappings) {
      for (String column : mapping.columns) {
        if (Frame.indexOf(inputs, column) < 0) {
          inputs.add(column);
        }
      }
    }
    return inputs;
  }

  /** Throws if the preview of a run shows more new keys than {@link #maxNew} allows. */
  public void checkMaxNew(List<DimensionPreview> previews) {
    for (DimensionPreview preview : previews) {
      Long limit = maxNew.getOrDefault(preview.getDimension(), maxNew.get(EVERY_DIMENSION));
      if (limit != null && preview.getNewKeys() > limit) {
        throw new DimkeyException(
            ErrorCode.ERROR_CODE_TOO_LARGE,
            String.format(
                "%s would get %d new keys, such as %s, but max-new is %d; none was created",
                preview.getDimension(), preview.getNewKeys(), preview.getSamplesList(), limit));
      }
    }
  }

  /** A limit under a mistyped name would guard nothing. */
  void checkNames() {
    for (String dimension : maxNew.keySet()) {
      if (!dimension.equals(EVERY_DIMENSION) && uses(dimension) == 0) {
        throw DimkeyException.invalid("max-new names " + dimension + ", which no key uses");
      }
    }
  }

  long uses(String dimension) {
    return mappings.stream().filter(other -> other.dimension.equalsIgnoreCase(dimension)).count();
  }
}
