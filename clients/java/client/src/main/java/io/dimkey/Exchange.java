package io.dimkey;

import io.dimkey.v1.ErrorCode;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** One gRPC call of any shape, made blocking, with a bound on every wait. For one thread. */
final class Exchange<Q, R> implements AutoCloseable {
  /** Replies that may wait in memory before the server is held back. */
  private static final int READ_AHEAD = 8;

  private final BooleanSupplier worthWaiting;
  private final ClientCall<Q, R> call;
  private final Deque<R> replies = new ArrayDeque<>();
  private Status status;
  private Metadata trailers;
  private boolean finishedSending;

  /** When a wait runs out, {@code worthWaiting} says whether to start another. */
  Exchange(
      ManagedChannel channel,
      MethodDescriptor<Q, R> method,
      Metadata headers,
      BooleanSupplier worthWaiting) {
    this.worthWaiting = worthWaiting;
    call = channel.newCall(method, CallOptions.DEFAULT);
    call.start(new Listener(), headers);
    call.request(READ_AHEAD);
  }

  /** Never waits: the caller bounds what it has in flight, or uses {@link #awaitRoom}. */
  void send(Q request) {
    call.sendMessage(request);
  }

  /** Waits until the server takes more. False if it has ended the call instead. */
  boolean awaitRoom(long nanos) throws StatusException {
    await(() -> status != null || call.isReady(), nanos);
    synchronized (this) {
      return status == null;
    }
  }

  void finishSending() {
    if (!finishedSending) {
      finishedSending = true;
      call.halfClose();
    }
  }

  /** The next reply, or null after the last one of a call that succeeded. */
  R receive(long nanos) throws StatusException {
    await(() -> status != null || !replies.isEmpty(), nanos);
    R reply;
    synchronized (this) {
      reply = replies.poll();
      if (reply == null && !status.isOk()) {
        throw status.asException(trailers);
      }
    }
    call.request(1);
    return reply;
  }

  /** The next reply, which must come. */
  R expect(long nanos) throws StatusException {
    R reply = receive(nanos);
    if (reply == null) {
      throw Status.UNAVAILABLE.withDescription("the server ended the call early").asException();
    }
    return reply;
  }

  /** The last reply. The call is left to end by itself, so that the server sees no cancellation. */
  R expectLast(long nanos) throws StatusException {
    finishSending();
    R reply = expect(nanos);
    receive(nanos);
    return reply;
  }

  private void await(BooleanSupplier condition, long nanos) throws StatusException {
    while (!holdsWithin(condition, nanos)) {
      if (!worthWaiting.getAsBoolean()) {
        throw Status.DEADLINE_EXCEEDED.withDescription("the server is silent").asException();
      }
    }
  }

  private synchronized boolean holdsWithin(BooleanSupplier condition, long nanos) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      long left = nanos - (System.nanoTime() - start);
      if (left <= 0) {
        return false;
      }
      try {
        TimeUnit.NANOSECONDS.timedWait(this, left);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new DimkeyException(ErrorCode.ERROR_CODE_CANCELLED, "interrupted");
      }
    }
    return true;
  }

  /** Cancels the call if it is still running. */
  @Override
  public void close() {
    call.cancel("closed by the client", null);
  }

  private final class Listener extends ClientCall.Listener<R> {
    @Override
    public void onMessage(R reply) {
      synchronized (Exchange.this) {
        replies.add(reply);
        Exchange.this.notifyAll();
      }
    }

    @Override
    public void onReady() {
      synchronized (Exchange.this) {
        Exchange.this.notifyAll();
      }
    }

    @Override
    public void onClose(Status end, Metadata endTrailers) {
      synchronized (Exchange.this) {
        status = end;
        trailers = endTrailers;
        Exchange.this.notifyAll();
      }
    }
  }
}
