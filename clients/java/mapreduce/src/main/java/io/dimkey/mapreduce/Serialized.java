package io.dimkey.mapreduce;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;

/** Carries settings from the submitter of a job to its own tasks. Not for bytes from elsewhere. */
public final class Serialized {
  private Serialized() {}

  public static byte[] write(Serializable settings) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream output = new ObjectOutputStream(bytes)) {
      output.writeObject(settings);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  public static Object read(byte[] bytes) {
    try (ObjectInputStream input = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
      return input.readObject();
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("the task has another dimkey than the submitter", e);
    }
  }
}
