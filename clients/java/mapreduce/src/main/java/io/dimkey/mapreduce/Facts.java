package io.dimkey.mapreduce;

import io.dimkey.Keyed;
import java.io.IOException;
import org.apache.hadoop.io.Writable;

/**
 * What a job knows about its rows: where their keys are, and what to write once they have ids. It
 * needs a constructor without arguments, and gets the job's configuration if it is Configurable.
 *
 * @param <R> the values of the job's input format
 * @param <K> the keys of its output format
 * @param <V> the values of its output format
 */
public interface Facts<R extends Writable, K, V> {
  /** The job's output format, in the map phase as in the reduce phase. */
  interface Output<K, V> {
    void write(K key, V value) throws IOException, InterruptedException;
  }

  /**
   * A new array with a value for each of {@link io.dimkey.Keying#inputs}.
   *
   * @throws BadRowException to have the row rejected
   */
  Object[] inputs(R row) throws BadRowException;

  /** Writes a row that has its ids. */
  void write(R row, Keyed keyed, Output<K, V> output) throws IOException, InterruptedException;

  /**
   * Disposes of a row that {@link #inputs} refused or, with {@link io.dimkey.Keying#rejects}, that
   * the server did. By default it fails the task.
   *
   * @param place the row's file, and the key that the input format gave it
   */
  default void reject(R row, String place, String cause, Output<K, V> output)
      throws IOException, InterruptedException {
    throw new IOException(place + ": " + cause);
  }
}
