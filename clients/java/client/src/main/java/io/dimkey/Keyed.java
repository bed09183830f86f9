package io.dimkey;

/** The columns that keying added to one row, in the order of {@link KeyPlan#outputs}. */
public final class Keyed {
  private final KeyPlan plan;
  private final Frame outputs;
  private final int row;
  private final Long[] cached;

  Keyed(KeyPlan plan, Frame outputs, int row, Long[] cached) {
    this.plan = plan;
    this.outputs = outputs;
    this.row = row;
    this.cached = cached;
  }

  /** The id of the row's first, second, ... key, counted from 0; null for a miss or a rejection. */
  public Long id(int key) {
    return (Long) get(key);
  }

  public Object get(int output) {
    if (cached != null) {
      return output < cached.length ? cached[output] : null;
    }
    return outputs.column(output).get(row);
  }

  public Object get(String output) {
    return get(Frame.find(outputs.names(), output));
  }

  /** Why the row was rejected, or null. See {@link Keying#rejects}. */
  public String rejection() {
    return plan.keying.rejects == null ? null : (String) get(size() - 1);
  }

  /** The number of outputs. */
  public int size() {
    return outputs.names().size();
  }
}
