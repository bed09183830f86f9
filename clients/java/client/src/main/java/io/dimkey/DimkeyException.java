package io.dimkey;

import io.dimkey.v1.ErrorCode;

/** A call that failed, with its cause as a code for programs and as a sentence for people. */
public final class DimkeyException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final ErrorCode code;
  private final String reason;
  private final long row;
  private final long completedRows;

  /** Makes an error that concerns no row in particular. */
  public DimkeyException(ErrorCode code, String reason) {
    this(code, reason, 0, 0, null);
  }

  DimkeyException(ErrorCode code, String reason, long row, long completedRows, Throwable cause) {
    super(describe(reason, row, completedRows), cause);
    this.code = code;
    this.reason = reason;
    this.row = row;
    this.completedRows = completedRows;
  }

  static DimkeyException invalid(String reason) {
    return new DimkeyException(ErrorCode.ERROR_CODE_INVALID, reason);
  }

  private static String describe(String reason, long row, long completedRows) {
    return (row > 0 ? "row " + row + ": " : "")
        + reason
        + (completedRows > 0 ? " (the first " + completedRows + " rows were done)" : "");
  }

  DimkeyException atRow(long rowAtFault) {
    return new DimkeyException(code, reason, rowAtFault, completedRows, getCause());
  }

  /** The same error, in a call that had finished so many rows before the failed request. */
  DimkeyException after(long rows) {
    return new DimkeyException(code, reason, row > 0 ? rows + row : 0, rows, getCause());
  }

  public ErrorCode code() {
    return code;
  }

  /** The cause alone, for a caller that has a better name for the row. */
  public String reason() {
    return reason;
  }

  /** The row at fault, counted from 1 through the whole call, or 0. */
  public long row() {
    return row;
  }

  /** How many rows, from the first, are known to be done. */
  public long completedRows() {
    return completedRows;
  }

  /** Whether no server answered in time, so that the same call may work later. */
  public boolean isRetryable() {
    return code == ErrorCode.ERROR_CODE_UNAVAILABLE;
  }
}
