package io.dimkey.mapreduce;

/** An input format's key for a row, which is spelled out only if a message needs it. */
public record Line(long number) {

  @Override
  public String toString() {
    return "line " + number;
  }
}
