package io.dimkey.mapreduce;

/** A job's Hadoop counters. The first four count each key of each row once. */
public enum KeyCounter {
  FOUND,
  /** A key that a failed attempt created counts as found. */
  CREATED,
  MISSING,
  NULL_KEYS,
  REJECTED_ROWS,
  SHUFFLED_ROWS
}
