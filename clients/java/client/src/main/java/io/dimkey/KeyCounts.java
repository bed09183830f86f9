package io.dimkey;

import io.dimkey.v1.KeyResult;

/** What became of the rows, for one key. Rejected rows are left out. */
public final class KeyCounts {
  private long found;
  private long created;
  private long missing;
  private long nullKeys;
  private long early;
  private long afterEnd;
  private long inferred;

  KeyCounts() {}

  void add(KeyResult result) {
    found += result.getFound();
    created += result.getCreated();
    missing += result.getMissing();
    nullKeys += result.getNullKeys();
    early += result.getEarly();
    afterEnd += result.getAfterEnd();
    inferred += result.getInferred();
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

  /** Rows older than every version of their member, which got the earliest. */
  public long early() {
    return early;
  }

  /** Rows at whose time the member had ended, which got the last version before. */
  public long afterEnd() {
    return afterEnd;
  }

  /** Rows keyed by time whose member no load has filled in yet. */
  public long inferred() {
    return inferred;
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
