package io.dimkey.mapreduce;

/** A row whose keys cannot be read. */
public final class BadRowException extends Exception {
  private static final long serialVersionUID = 1L;

  public BadRowException(String cause) {
    super(cause);
  }
}
