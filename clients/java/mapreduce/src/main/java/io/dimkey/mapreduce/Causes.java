package io.dimkey.mapreduce;

/** Makes sure that the user learns why a task failed. */
final class Causes {
  private Causes() {}

  /** The local job runner logs a failure only after the job has ended, and the JVM may have too. */
  static void print(Exception failure) {
    System.err.println("dimkey: " + failure.getMessage());
  }
}
