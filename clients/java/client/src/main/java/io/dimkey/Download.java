package io.dimkey;

import com.google.common.collect.AbstractIterator;
import io.dimkey.v1.Field;
import io.dimkey.v1.Rows;
import io.grpc.MethodDescriptor;
import io.grpc.StatusException;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A result that the server streams, as frames of a few thousand rows. It can be read once, by one
 * thread, and must be closed. It is one consistent view, so once rows have come it fails rather
 * than go on from another.
 *
 * @param <R> the call's reply message
 */
public final class Download<R> implements Iterable<Frame>, AutoCloseable {
  private final Connection.Route route;
  private final Function<R, Rows> rowsOf;
  private final List<Field> fields;
  private Exchange<?, R> exchange;
  private R unread;
  private R last;

  <Q> Download(
      Connection connection,
      MethodDescriptor<Q, R> method,
      Q request,
      Function<R, List<Field>> fieldsOf,
      Function<R, Rows> rowsOf) {
    this.rowsOf = rowsOf;
    route = connection.route();
    while (unread == null) {
      Exchange<Q, R> attempt = route.openPatient(method);
      try {
        attempt.send(request);
        attempt.finishSending();
        unread = attempt.expect(route.probeInterval());
        exchange = attempt;
      } catch (StatusException e) {
        attempt.close();
        route.failed(e);
      }
    }
    last = unread;
    fields = fieldsOf.apply(unread);
  }

  public List<Field> fields() {
    return fields;
  }

  /** The latest message read. That of a finished export holds its cursor. */
  public R lastReply() {
    return last;
  }

  @Override
  public Iterator<Frame> iterator() {
    return new AbstractIterator<>() {
      @Override
      protected Frame computeNext() {
        Rows rows = nextRows();
        return rows == null ? endOfData() : Frame.fromWire(Fields.names(fields), rows);
      }
    };
  }

  /** All the rows that are left, as one frame. Closes the download. */
  public Frame toFrame() {
    FrameBuilder frame = new FrameBuilder(Fields.names(fields), 0);
    drainTo(frame);
    return frame.build();
  }

  void drainTo(FrameBuilder frame) {
    drain(reply -> {
      if (rowsOf.apply(reply).getColumnsCount() > 0) {
        frame.addAll(rowsOf.apply(reply).getColumnsList());
      }
    });
  }

  /** Visits the messages that are left, and closes the download. */
  void drain(Consumer<R> visitor) {
    try {
      for (R reply = nextReply(); reply != null; reply = nextReply()) {
        last = reply;
        visitor.accept(reply);
      }
    } finally {
      close();
    }
  }

  private Rows nextRows() {
    for (R reply = nextReply(); reply != null; reply = nextReply()) {
      last = reply;
      Rows rows = rowsOf.apply(reply);
      if (rows.getColumnsCount() > 0) {
        return rows;
      }
    }
    return null;
  }

  private R nextReply() {
    R reply = unread;
    unread = null;
    try {
      return reply != null ? reply : exchange.receive(route.probeInterval());
    } catch (StatusException e) {
      throw route.translate(e);
    }
  }

  @Override
  public void close() {
    exchange.close();
  }
}
