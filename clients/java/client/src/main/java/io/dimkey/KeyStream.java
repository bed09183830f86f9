package io.dimkey;

import io.dimkey.v1.KeyReplies;
import io.dimkey.v1.KeyReply;
import io.dimkey.v1.KeyRequest;
import io.dimkey.v1.KeyRequests;
import io.dimkey.v1.KeysGrpc;
import io.grpc.MethodDescriptor;
import io.grpc.StatusException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Key requests in flight, answered in order. When the stream breaks, the unanswered ones are sent
 * again on a new one, in the same order, so ids keep their order of first sight. For one thread.
 */
final class KeyStream implements AutoCloseable {
  private static final int WINDOW = 16;

  private final Connection.Route route;
  private final MethodDescriptor<KeyRequests, KeyReplies> method;
  private final Deque<KeyRequests> unanswered = new ArrayDeque<>();
  private final Deque<KeyReply> arrived = new ArrayDeque<>();
  private Exchange<KeyRequests, KeyReplies> exchange;

  KeyStream(Connection connection, boolean create) {
    route = connection.route();
    method = create ? KeysGrpc.getAssignStreamMethod() : KeysGrpc.getLookupStreamMethod();
  }

  /** Whether the caller should receive before it sends more. */
  boolean isFull() {
    return unanswered.size() >= WINDOW;
  }

  boolean isIdle() {
    return unanswered.isEmpty();
  }

  void send(KeyRequest request) {
    KeyRequests message = KeyRequests.newBuilder().addRequests(request).build();
    connect();
    unanswered.add(message);
    exchange.send(message);
  }

  /** The answer to the oldest request, in as many pieces as the server cut it into. */
  List<KeyReply> receive() {
    // The time that the caller spent elsewhere does not count against the server.
    route.progressed();
    while (true) {
      try {
        List<KeyReply> pieces = receivePieces();
        unanswered.remove();
        return pieces;
      } catch (StatusException e) {
        exchange.close();
        exchange = null;
        arrived.clear();
        route.failed(e);
        connect();
      }
    }
  }

  private List<KeyReply> receivePieces() throws StatusException {
    List<KeyReply> pieces = new ArrayList<>(1);
    do {
      while (arrived.isEmpty()) {
        long patience = pieces.isEmpty() ? route.patience() : route.share();
        arrived.addAll(exchange.expect(patience).getRepliesList());
      }
      pieces.add(arrived.remove());
    } while (pieces.get(pieces.size() - 1).getContinued());
    return pieces;
  }

  private void connect() {
    if (exchange == null) {
      exchange = route.open(method);
      unanswered.forEach(exchange::send);
    }
  }

  @Override
  public void close() {
    if (exchange != null && unanswered.isEmpty()) {
      exchange.finishSending();
    } else if (exchange != null) {
      exchange.close();
    }
    exchange = null;
  }
}
