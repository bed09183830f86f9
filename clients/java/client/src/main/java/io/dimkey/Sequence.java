package io.dimkey;

import io.dimkey.v1.KeysGrpc;
import io.dimkey.v1.NextRequest;

/** A counter whose numbers are never reserved twice. Thread-safe. */
public final class Sequence {
  private final Connection connection;
  private final NextRequest request;

  Sequence(Connection connection, NextRequest request) {
    this.connection = connection;
    this.request = request;
  }

  /** This sequence, made by its first use if it is missing. */
  public Sequence create() {
    return new Sequence(connection, request.toBuilder().setCreate(true).build());
  }

  /** As {@link #create()}, with the first and the last number that a new sequence gives. */
  public Sequence create(long start, long maxId) {
    NextRequest.Builder made = request.toBuilder().setCreate(true);
    made.getStartBuilder().setValue(start);
    made.getMaxIdBuilder().setValue(maxId);
    return new Sequence(connection, made.build());
  }

  public long next() {
    return next(1);
  }

  /** Reserves so many consecutive numbers, and returns the first. A retry burns none. */
  public long next(long count) {
    if (count < 1) {
      throw DimkeyException.invalid("the count must be at least 1");
    }
    NextRequest call = request.toBuilder().setCount(count).setRequestId(RequestIds.next()).build();
    return connection.call(KeysGrpc.getNextMethod(), call).getFirst();
  }
}
