package io.dimkey.mapreduce;

/** An input format's key for a row, which is spelled out only if a message needs it. */
public final class Line {
  private final long number;

  public Line(long number) {
    this.number = number;
  }

  @Override
  public String toString() {
    return "line " + number;
  }
}
