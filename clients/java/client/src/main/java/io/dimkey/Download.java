package io.dimkey;

import com.google.common.collect.AbstractIterator;
import io.dimkey.v1.Field;
import io.dimkey.v1.Rows;
import io.grpc.MethodDescriptor;
import io.grpc.StatusException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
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

  /** The latest message read. That of a finished scan holds its statistics. */
  public R lastReply() {
    return last;
  }

  @Override
  public Iterator<Frame> iterator() {
    return new AbstractIterator<Frame>() {
      @Override
      protected Frame computeNext() {
        Rows rows = nextRows();
        if (rows == null) {
          return endOfData();
        }
        List<Values> columns = new ArrayList<>();
        rows.getColumnsList().forEach(column -> columns.add(Values.fromWire(column)));
        return new Frame(Fields.names(fields), columns);
      }
    };
  }

  /** All the rows that are left, as one frame. Closes the download. */
  public Frame toFrame() {
    FrameBuilder frame = new FrameBuilder(Fields.names(fields), 0);
    try {
      for (Rows rows = nextRows(); rows != null; rows = nextRows()) {
        frame.addAll(rows.getColumnsList());
      }
    } finally {
      close();
    }
    return frame.build();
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
