package io.dimkey;

import io.dimkey.v1.Rows;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * How rows are cut into messages that even a server with the least memory takes. Only a single row
 * may be larger.
 *
 * @param sent the places of the columns that a message holds, each as often as it does
 */
record Batching(int[] sent, int maxRows, int maxBytes) {
  /** The size of one request: large enough to hide a message's cost, small enough to pipeline. */
  static final int MAX_ROWS = 16_384;

  static final int MAX_BYTES = 1 << 20;

  /** The server keeps an upload's rows in the memory that its next message needs too. */
  private static final int MAX_UPLOAD_BYTES = 256 << 10;

  /** For requests that hold each of so many columns once. */
  static Batching of(int columns) {
    return of(IntStream.range(0, columns).toArray(), MAX_ROWS);
  }

  static Batching of(int[] sent, int maxRows) {
    return new Batching(sent, maxRows, MAX_BYTES);
  }

  /** The same for the messages of a load, an import or a preview. */
  Batching forUpload() {
    return new Batching(sent, maxRows, MAX_UPLOAD_BYTES);
  }

  boolean isFull(FrameBuilder frame) {
    return frame.size() >= maxRows || bytes(frame::wireBytes) >= maxBytes;
  }

  /** The row after the last one of the message that starts at {@code from}. */
  int end(Frame frame, int from) {
    int rows = Math.min(maxRows, frame.size() - from);
    while (rows > 1 && !fits(frame, from, from + rows)) {
      rows /= 2;
    }
    return from + rows;
  }

  /** The whole frame. There is always one message, if only an empty one. */
  List<Rows> cut(Frame frame) {
    List<Rows> batches = new ArrayList<>();
    int from = 0;
    do {
      int to = end(frame, from);
      batches.add(frame.toWire(from, to));
      from = to;
    } while (from < frame.size());
    return batches;
  }

  /** Sends the frame a request at a time. An error says how many rows were done before it. */
  void send(Frame frame, Consumer<Rows> request) {
    for (int done = 0; done < frame.size(); ) {
      int end = end(frame, done);
      try {
        request.accept(frame.toWire(done, end));
      } catch (DimkeyException e) {
        throw e.after(done);
      }
      done = end;
    }
  }

  private boolean fits(Frame frame, int from, int to) {
    return bytes(place -> frame.column(place).wireBytes(from, to)) <= maxBytes;
  }

  private long bytes(IntToLongFunction bytesOfColumn) {
    long bytes = 0;
    for (int place : sent) {
      bytes += bytesOfColumn.applyAsLong(place);
    }
    return bytes;
  }
}
