package io.dimkey;

import io.dimkey.v1.TextOptions;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * The options that every call has which sends text to be parsed. Immutable: each setter returns a
 * changed copy.
 *
 * @param <T> the subclass
 */
public abstract class Options<T extends Options<T>> implements Serializable, Cloneable {
  private static final long serialVersionUID = 1L;

  TextOptions text = TextOptions.getDefaultInstance();

  Options() {}

  /** Adds a spelling of NULL. A dimension that this call makes stores it. */
  public T nullText(String spelling) {
    return with(copy -> copy.text = text.toBuilder().addNulls(spelling).build());
  }

  /** How dates are written: dmy, mdy, ymd or a strptime pattern. */
  public T dateFormat(String format) {
    return with(copy -> copy.text = text.toBuilder().setDateFormat(format).build());
  }

  /** The zone of times that carry none: an IANA name or an offset. The default is UTC. */
  public T timezone(String zone) {
    return with(copy -> copy.text = text.toBuilder().setTimezone(zone).build());
  }

  /** Whether numbers are written 1.234,5. */
  public T decimalComma(boolean value) {
    return with(copy -> copy.text = text.toBuilder().setDecimalComma(value).build());
  }

  /** Whether numbers are written 1,234.5, which settles what 1,234 means. */
  public T decimalPoint(boolean value) {
    return with(copy -> copy.text = text.toBuilder().setDecimalPoint(value).build());
  }

  /** A changed copy. It shares its collections with this one, so a change replaces them. */
  @SuppressWarnings("unchecked")
  final T with(Consumer<T> change) {
    try {
      T copy = (T) clone();
      change.accept(copy);
      return copy;
    } catch (CloneNotSupportedException e) {
      throw new AssertionError(e);
    }
  }

  static <E> List<E> plus(List<E> list, E element) {
    List<E> longer = new ArrayList<>(list);
    longer.add(element);
    return longer;
  }
}
