package io.dimkey;

import com.google.common.collect.Iterables;
import io.dimkey.v1.CatalogGrpc;
import io.dimkey.v1.Counter;
import io.dimkey.v1.CountersRequest;
import io.dimkey.v1.DimensionPreview;
import io.dimkey.v1.DimensionSpec;
import io.dimkey.v1.Field;
import io.dimkey.v1.GetStoreRequest;
import io.dimkey.v1.ImportReply;
import io.dimkey.v1.KeyRequest;
import io.dimkey.v1.KeysGrpc;
import io.dimkey.v1.ListRequest;
import io.dimkey.v1.LoadReply;
import io.dimkey.v1.NextRequest;
import io.dimkey.v1.PreviewRequest;
import io.dimkey.v1.StoreIdentity;
import io.dimkey.v1.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * A connection to a dimkey service. Thread-safe: share one, and close it when done.
 *
 * <p>Every call splits its work, keeps its order, and retries until the timeout. One that fails
 * throws {@link DimkeyException}. The client stays with the store that first answered it.
 */
public final class DimkeyClient implements AutoCloseable {
  final Connection connection;
  private final Planner planner;

  private DimkeyClient(Connection connection) {
    this.connection = connection;
    planner = new Planner(connection);
  }

  /** Connects to {@code HOST:PORT[,HOST:PORT...]}. */
  public static DimkeyClient connect(String servers) {
    return connect(ClientOptions.of(servers));
  }

  /** Connects, and waits until a server has answered. */
  public static DimkeyClient connect(ClientOptions options) {
    DimkeyClient client = new DimkeyClient(new Connection(options));
    try {
      client.connection.pin(client.store().getId());
      return client;
    } catch (RuntimeException e) {
      client.close();
      throw e;
    }
  }

  /** The options with this store's id: for the tasks of a job, which must all use one store. */
  public ClientOptions options() {
    return connection.options();
  }

  public StoreIdentity store() {
    return connection.call(CatalogGrpc.getGetStoreMethod(), GetStoreRequest.getDefaultInstance());
  }

  /** A dimension that exists. */
  public Dimension dimension(String name) {
    return new Dimension(connection, planner.describe(name));
  }

  /**
   * Makes a dimension unless it exists. Each key part is {@code NAME[:TYPE]}, and a dimension with
   * other parts is refused. With none, a new dimension has one text part, and any is accepted.
   */
  public Dimension createDimension(String name, String... key) {
    DimensionSpec spec =
        DimensionSpec.newBuilder().setName(name).addAllKey(Fields.parseAll(key)).build();
    return new Dimension(connection, planner.create(spec, key.length == 0));
  }

  /**
   * As {@link #createDimension(String, String...)}, with attributes {@code NAME[:TYPE][:history]}.
   */
  public Dimension createDimension(String name, List<String> key, List<String> attributes) {
    return createDimension(
        DimensionSpec.newBuilder()
            .setName(name)
            .addAllKey(Fields.parseAll(key.toArray(String[]::new)))
            .addAllAttributes(Fields.parseAttributes(attributes.toArray(String[]::new)))
            .build());
  }

  /** Makes a dimension unless it exists. One with another definition is refused. */
  public Dimension createDimension(DimensionSpec spec) {
    return new Dimension(connection, planner.create(spec, false));
  }

  /** All dimensions, in order of name. */
  public List<Dimension> dimensions() {
    List<Dimension> dimensions = new ArrayList<>();
    connection
        .call(CatalogGrpc.getListMethod(), ListRequest.getDefaultInstance())
        .getDimensionsList()
        .forEach(description -> dimensions.add(new Dimension(connection, description)));
    return dimensions;
  }

  public Sequence sequence(String name) {
    return new Sequence(connection, NextRequest.newBuilder().setSequence(name).build());
  }

  /** The counters of all dimensions and sequences, in order of name. */
  public List<Counter> counters() {
    return counters("");
  }

  private List<Counter> counters(String name) {
    CountersRequest request = CountersRequest.newBuilder().setName(name).build();
    return connection.call(CatalogGrpc.getCountersMethod(), request).getCountersList();
  }

  public Counter counter(String name) {
    return counters(name).get(0);
  }

  public Admin admin() {
    return new Admin(connection);
  }

  public Tables tables() {
    return new Tables(connection);
  }

  /** Upserts or deletes members. All the rows are checked before any is applied. */
  public LoadReply load(Frame rows, Loading loading) {
    return load(rows.fields(), List.of(rows), loading);
  }

  /** As {@link #load(Frame, Loading)} for frames with these fields. A retry reads them again. */
  public LoadReply load(List<Field> fields, Iterable<Frame> frames, Loading loading) {
    return new Loader(connection, loading, fields, frames).load();
  }

  /** Takes a warehouse's members or versions with their ids: see {@link Loading#idColumn}. */
  public ImportReply importRows(Frame rows, Loading loading) {
    return importRows(rows.fields(), List.of(rows), loading);
  }

  /** As {@link #importRows(Frame, Loading)} for frames with these fields. */
  public ImportReply importRows(List<Field> fields, Iterable<Frame> frames, Loading loading) {
    return new Loader(connection, loading, fields, frames).importRows();
  }

  /** The facts with their id columns. A key gets its id on first sight. */
  public Frame assign(Frame facts, Keying keying) {
    KeyPlan plan = plan(facts, keying);
    if (keying.hasMaxNew()) {
      keying.checkMaxNew(preview(plan, requestsOf(plan, facts), false));
    }
    return append(facts, createMissing(plan), true);
  }

  /** The facts with their id columns. Creates nothing. */
  public Frame lookup(Frame facts, Keying keying) {
    return append(facts, plan(facts, keying.create(false)), false);
  }

  /** Says, for each dimension, what {@link #assign} would create. Changes nothing. */
  public List<DimensionPreview> dryRun(Frame facts, Keying keying) {
    KeyPlan plan = plan(facts, keying);
    return preview(plan, requestsOf(plan, facts), true);
  }

  /** {@link #assign} for rows that come one at a time. Dimensions that it makes have text parts. */
  public <T> RowKeyer<T> assignRows(Keying keying, BiConsumer<? super T, Keyed> sink) {
    if (keying.hasMaxNew()) {
      throw DimkeyException.invalid("max-new needs the whole input first: use assign on a frame");
    }
    return assignRows(createMissing(planStream(keying, column -> Type.TYPE_TEXT)), sink);
  }

  /** {@link #assign} for one task of a job. Checking max-new is the job's business. */
  public <T> RowKeyer<T> assignRows(KeyPlan plan, BiConsumer<? super T, Keyed> sink) {
    return new RowKeyer<>(connection, plan, true, sink);
  }

  /** {@link #lookup} for rows that come one at a time. */
  public <T> RowKeyer<T> lookupRows(Keying keying, BiConsumer<? super T, Keyed> sink) {
    return lookupRows(planStream(keying.create(false), column -> Type.TYPE_TEXT), sink);
  }

  /** {@link #lookup} for one task of a job. */
  public <T> RowKeyer<T> lookupRows(KeyPlan plan, BiConsumer<? super T, Keyed> sink) {
    return new RowKeyer<>(connection, plan, false, sink);
  }

  /**
   * Binds a keying to its dimensions and changes nothing. Those that {@link Keying#create} allows
   * to be missing are drafted with these types, and wait for {@link #createMissing}. The time "now"
   * is read from the store here, once for the whole job.
   */
  public KeyPlan plan(Keying keying, Function<String, Type> typeOfColumn) {
    return planStream(keying, typeOfColumn).withClockRead(connection);
  }

  /** As {@link #plan} for input that never ends: each {@link RowKeyer} reads "now" for itself. */
  public KeyPlan planStream(Keying keying, Function<String, Type> typeOfColumn) {
    return planner.plan(keying, typeOfColumn);
  }

  private KeyPlan plan(Frame facts, Keying keying) {
    Frame inputs = facts.select(keying.inputs());
    KeyPlan plan = plan(keying, column -> inputs.column(column).type());
    plan.checkOutputs(facts.names());
    return plan;
  }

  /** Makes the dimensions that the plan has only drafted. */
  public KeyPlan createMissing(KeyPlan plan) {
    return planner.createMissing(plan);
  }

  private Frame append(Frame facts, KeyPlan plan, boolean create) {
    Frame outputs = Answers.fetch(connection, plan, create, facts.select(plan.keying.inputs()));
    Frame keyed = facts;
    for (int i = 0; i < outputs.names().size(); i++) {
      keyed = keyed.with(outputs.names().get(i), outputs.column(i));
    }
    return keyed;
  }

  private static Iterable<KeyRequest> requestsOf(KeyPlan plan, Frame facts) {
    Frame inputs = facts.select(plan.keying.inputs());
    return Iterables.transform(
        plan.batching().forUpload().cut(inputs), rows -> plan.requestOf(rows, true));
  }

  List<DimensionPreview> preview(KeyPlan plan, Iterable<KeyRequest> keys, boolean nearMatches) {
    PreviewRequest first =
        PreviewRequest.newBuilder()
            .addAllAssumed(plan.missingDimensions())
            .setNearMatches(nearMatches)
            .setKeys(
                plan.requestOf(
                    new FrameBuilder(plan.keying.inputs(), 0).build().toWire(0, 0), true))
            .build();
    Iterable<PreviewRequest> rest =
        Iterables.transform(keys, request -> PreviewRequest.newBuilder().setKeys(request).build());
    return connection
        .upload(KeysGrpc.getPreviewMethod(), Iterables.concat(List.of(first), rest))
        .getDimensionsList();
  }

  /** Cancels the calls that are running. */
  @Override
  public void close() {
    connection.close();
  }
}
