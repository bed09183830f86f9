package io.dimkey;

import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import io.dimkey.v1.CatalogGrpc;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.GetStoreRequest;
import io.dimkey.v1.StoreIdentity;
import io.grpc.ChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.WriteBufferWaterMark;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;

/** The channels to a service's addresses, and the rule for trying again. Thread-safe. */
final class Connection implements AutoCloseable {
  private static final int MAX_REPLY_BYTES = 64 << 20;
  private static final int FLOW_WINDOW_BYTES = 8 << 20;
  private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
  private static final long LONGEST_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final List<HostAndPort> addresses;
  private final List<ManagedChannel> channels = new ArrayList<>();
  private final long timeoutNanos;
  private final AtomicInteger turn = new AtomicInteger(ThreadLocalRandom.current().nextInt());

  /** For each address, the time until which new calls start elsewhere because it failed. */
  private final AtomicLongArray shunnedUntil;

  private volatile ClientOptions options;
  private volatile boolean closed;

  Connection(ClientOptions options) {
    this.options = options;
    addresses = options.addresses();
    timeoutNanos = options.timeout().toNanos();
    shunnedUntil = new AtomicLongArray(addresses.size());
    ChannelCredentials credentials = options.credentials();
    for (HostAndPort address : addresses) {
      shunnedUntil.set(channels.size(), System.nanoTime());
      channels.add(openChannel(address, credentials));
    }
  }

  private static ManagedChannel openChannel(HostAndPort address, ChannelCredentials credentials) {
    try {
      return NettyChannelBuilder.forAddress(address.getHost(), address.getPort(), credentials)
          // By default Netty hands the system 64 KiB at a time, and the server wakes for each.
          .withOption(
              ChannelOption.WRITE_BUFFER_WATER_MARK,
              new WriteBufferWaterMark(Batching.MAX_BYTES, 2 * Batching.MAX_BYTES))
          .flowControlWindow(FLOW_WINDOW_BYTES)
          .directExecutor()
          .disableRetry()
          .disableServiceConfigLookUp()
          .maxInboundMessageSize(MAX_REPLY_BYTES)
          .build();
    } catch (IllegalArgumentException e) {
      String reason = "cannot set up the connection to " + address + ": " + e.getMessage();
      throw DimkeyException.invalid(reason + " (" + Throwables.getRootCause(e).getMessage() + ")");
    }
  }

  ClientOptions options() {
    return options;
  }

  void pin(String storeId) {
    options = options.storeId(storeId);
  }

  /** A unary call. */
  <Q, R> R call(MethodDescriptor<Q, R> method, Q request) {
    Route route = new Route();
    while (true) {
      try (Exchange<Q, R> exchange = route.open(method)) {
        exchange.send(request);
        return exchange.expectLast(route.patience());
      } catch (StatusException e) {
        route.failed(e);
      }
    }
  }

  /**
   * A call with one reply, on which the server may rightly work for long. A retry reads the
   * requests again from their start.
   */
  <Q, R> R upload(MethodDescriptor<Q, R> method, Iterable<Q> requests) {
    Route route = new Route();
    long furthest = 0;
    while (true) {
      try (Exchange<Q, R> exchange = route.openPatient(method)) {
        long sent = 0;
        for (Q request : requests) {
          // gRPC never signals room in a unary call.
          if (sent > 0 && !exchange.awaitRoom(route.probeInterval())) {
            break;
          }
          exchange.send(request);
          if (++sent > furthest) {
            furthest = sent;
            route.progressed();
          }
        }
        return exchange.expectLast(route.probeInterval());
      } catch (StatusException e) {
        route.failed(e);
      }
    }
  }

  Route route() {
    return new Route();
  }

  @Override
  public void close() {
    closed = true;
    channels.forEach(ManagedChannel::shutdownNow);
  }

  /** The address that one piece of work uses, and how long it has gone without progress. */
  final class Route {
    private int index = Math.floorMod(turn.getAndIncrement(), channels.size());
    private long progressTime = System.nanoTime();
    private long pauseNanos = FIRST_PAUSE_NANOS;
    private String lastFailure;

    private Route() {
      for (int i = 0; i < channels.size() && shunnedUntil.get(index) - progressTime > 0; i++) {
        index = (index + 1) % channels.size();
      }
    }

    <Q, R> Exchange<Q, R> open(MethodDescriptor<Q, R> method) {
      checkOpen();
      return new Exchange<>(channels.get(index), method, options.headers(), () -> false);
    }

    /** A call whose waits go on for as long as the server answers other calls. */
    <Q, R> Exchange<Q, R> openPatient(MethodDescriptor<Q, R> method) {
      checkOpen();
      return new Exchange<>(channels.get(index), method, options.headers(), this::probe);
    }

    private boolean probe() {
      try (Exchange<GetStoreRequest, StoreIdentity> call = open(CatalogGrpc.getGetStoreMethod())) {
        call.send(GetStoreRequest.getDefaultInstance());
        call.expectLast(probeInterval());
        progressed();
        return true;
      } catch (StatusException e) {
        return false;
      }
    }

    /** How long a patient call waits before it probes, and then for the probe's answer. */
    long probeInterval() {
      return share() / 2;
    }

    /** The part of the timeout that one address gets, so that a silent one leaves time for all. */
    long share() {
      return timeoutNanos / channels.size();
    }

    /** How long to wait for the next reply. */
    long patience() {
      return Math.min(share(), timeLeft());
    }

    void progressed() {
      progressTime = System.nanoTime();
      pauseNanos = FIRST_PAUSE_NANOS;
      lastFailure = null;
    }

    /** Pauses and moves to the next address, or throws if that is of no use. */
    void failed(StatusException failure) {
      DimkeyException error = translate(failure);
      if (!error.isRetryable()) {
        throw error;
      }
      shunnedUntil.set(index, System.nanoTime() + timeoutNanos);
      if (failure.getStatus().getCode() == Status.Code.DEADLINE_EXCEEDED) {
        // The connection may be dead without the system knowing: have the next call make another.
        channels.get(index).enterIdle();
      }
      if (timeLeft() <= pauseNanos) {
        String seconds = String.valueOf(options.timeout().toMillis() / 1000.0);
        String reason = "no progress for " + seconds + " s; " + error.reason();
        // The last try is cut short, and its silence alone would hide why the others failed.
        if (lastFailure != null && !lastFailure.equals(error.reason())) {
          reason += "; before that: " + lastFailure;
        }
        throw new DimkeyException(error.code(), reason, 0, 0, error.getCause());
      }
      lastFailure = error.reason();
      index = (index + 1) % channels.size();
      // gRPC's own pause between connection attempts grows to two minutes.
      channels.get(index).resetConnectBackoff();
      pause();
    }

    DimkeyException translate(StatusException failure) {
      checkOpen();
      return Failures.translate(failure, addresses.get(index).toString());
    }

    private void pause() {
      try {
        TimeUnit.NANOSECONDS.sleep(
            ThreadLocalRandom.current().nextLong(pauseNanos / 2, pauseNanos));
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new DimkeyException(ErrorCode.ERROR_CODE_CANCELLED, "interrupted");
      }
      pauseNanos = Math.min(pauseNanos * 2, LONGEST_PAUSE_NANOS);
    }

    private long timeLeft() {
      return timeoutNanos - (System.nanoTime() - progressTime);
    }

    private void checkOpen() {
      if (closed) {
        throw new DimkeyException(ErrorCode.ERROR_CODE_CANCELLED, "the client is closed");
      }
    }
  }
}
