package io.dimkey;

import io.dimkey.v1.DimensionPreview;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.OnMiss;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Which id columns to add to some facts, and how: the options of assign and lookup. */
public final class Keying extends TimedOptions<Keying> {
  private static final long serialVersionUID = 1L;
  private static final String EVERY_DIMENSION = "";

  List<KeyMapping> mappings = List.of();
  boolean create;
  OnMiss onMiss = OnMiss.ON_MISS_EMPTY;
  String rejects;
  boolean member;
  List<AttributeUse> attributeUses = List.of();
  private Map<String, Long> maxNew = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  /**
   * An attribute that is returned or, if it has a column, given to new members.
   *
   * @param output null for the default name
   * @param owner a dimension, or the id column of one key
   */
  record AttributeUse(String output, String owner, String name, String column)
      implements Serializable {
    static AttributeUse of(String target, String name, String column) {
      int colon = target.lastIndexOf(':');
      String output = colon < 0 ? null : target.substring(0, colon);
      return new AttributeUse(output, target.substring(colon + 1), name, column);
    }
  }

  private Keying() {}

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
    KeyMapping mapping = KeyMapping.of(target, columns);
    return with(copy -> copy.mappings = plus(mappings, mapping));
  }

  /** Whether assign makes missing dimensions, with parts named and typed after the columns. */
  public Keying create(boolean value) {
    return with(copy -> copy.create = value);
  }

  /** Whether a dimension with history gives its members' ids, rather than their versions'. */
  public Keying member(boolean value) {
    return with(copy -> copy.member = value);
  }

  /**
   * Appends an attribute of {@code [OUT:]DIM}. By default customer_sk gets customer_NAME. An id
   * column may stand for DIM, to choose one use of a dimension.
   */
  public Keying attr(String target, String name) {
    return newAttr(target, name, null);
  }

  /** Gives the members that assign creates an attribute from a column. They are still inferred. */
  public Keying newAttr(String dimension, String name, String column) {
    AttributeUse use = AttributeUse.of(dimension, name, column);
    return with(copy -> copy.attributeUses = plus(attributeUses, use));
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

  public boolean hasRejects() {
    return rejects != null;
  }

  public boolean hasMaxNew() {
    return !maxNew.isEmpty();
  }

  /** The columns that are read, each once: those of the keys, of new attributes, and the time. */
  public List<String> inputs() {
    List<String> named = new ArrayList<>();
    mappings.forEach(mapping -> named.addAll(mapping.columns()));
    attributeUses.forEach(use -> named.add(use.column()));
    named.add(atColumn);
    List<String> inputs = new ArrayList<>();
    for (String column : named) {
      if (column != null && Frame.indexOf(inputs, column) < 0) {
        inputs.add(column);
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

  /** An option under a mistyped name would do nothing, and a limit would guard nothing. */
  void checkNames(List<Target> targets) {
    for (String dimension : maxNew.keySet()) {
      if (!dimension.equals(EVERY_DIMENSION) && uses(dimension) == 0) {
        throw DimkeyException.invalid("max-new names " + dimension + ", which no key uses");
      }
    }
    for (AttributeUse use : attributeUses) {
      if (targets.stream().noneMatch(target -> target.owns(use))) {
        throw DimkeyException.invalid("an attribute is of " + use.owner() + ", which no key uses");
      }
    }
  }

  long uses(String dimension) {
    return mappings.stream().filter(other -> other.dimension().equalsIgnoreCase(dimension)).count();
  }
}
