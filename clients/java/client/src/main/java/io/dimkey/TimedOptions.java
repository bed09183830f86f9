package io.dimkey;

import java.time.Instant;

/**
 * The options that say when rows hold, which keying and loading share.
 *
 * @param <T> the subclass
 */
public abstract class TimedOptions<T extends TimedOptions<T>> extends Options<T> {
  private static final long serialVersionUID = 1L;

  String at = "";
  String atColumn;

  TimedOptions() {}

  /** One time for all rows: text to be parsed, or "now" by the store's clock. */
  public T at(String time) {
    return with(copy -> copy.at = time);
  }

  /** One time for all rows. */
  public T at(Instant time) {
    return at(Values.instantOf(ValuesBuilder.microsOf(time)).toString());
  }

  /** The column with each row's time. */
  public T atColumn(String column) {
    return with(copy -> copy.atColumn = column);
  }
}
