package io.dimkey;

import io.dimkey.v1.KeyResult;

/** What became of the rows, for one key. Rejected rows are left out. */
public final class KeyCounts {
  private long found;
  private long created;
  private long missing;
  private long nullKeys;

  KeyCounts() {}

  void add(KeyResult result) {
    found += result.getFound();
    created += result.getCreated();
    missing += result.getMissing();
    nullKeys += result.getNullKeys();
  }

  void addFound(long rows) {
    found += rows;
  }

  public long found() {
    return found;
  }

  /** Rows that were the first sight of their key. One whose reply was lost counts as found. */
  public long created() {
    return created;
  }

  public long missing() {
    return missing;
  }

  /** Rows that were NULL in every part, and got the unknown member's id. */
  public long nullKeys() {
    return nullKeys;
  }

  @Override
  public String toString() {
    return found
        + " found, "
        + created
        + " created, "
        + missing
        + " missing, "
        + nullKeys
        + " null";
  }
}
