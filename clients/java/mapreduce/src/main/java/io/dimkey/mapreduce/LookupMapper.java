package io.dimkey.mapreduce;

import io.dimkey.DimkeyException;
import io.dimkey.KeyCounts;
import io.dimkey.KeyPlan;
import io.dimkey.Keyed;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * The map phase: looks keys up in batches, writes rows whose keys are all known straight to the
 * job's output, and shuffles the others by their first missing key to {@link CreateReducer}. In a
 * job without reducers it finishes every row itself. {@link DimkeyJobs} sets it up.
 *
 * <p>"Known" means known when the job was submitted. Hadoop runs a finished mapper again if its
 * node is lost, and by then reducers may have created its misses. If the second attempt divided its
 * rows differently, some would be written twice or not at all.
 *
 * @param <R> the values of the job's input format
 */
public class LookupMapper<R extends Writable> extends Mapper<Object, R, Object, Object> {
  private Context context;
  private KeyPlan plan;
  private Facts<R, Object, Object> facts;
  private int reducers;
  private boolean shuffles;
  private final IntWritable reducer = new IntWritable();
  private RecordWriter<Object, Object> sideOutput;
  private final Facts.Output<Object, Object> output = this::write;
  private long found;
  private long nullKeys;
  private long shuffled;

  @Override
  public void run(Context task) throws IOException, InterruptedException {
    context = task;
    JobSettings settings = JobSettings.load(context);
    plan = settings.plan();
    facts = JobSettings.newFacts(context);
    reducers = context.getNumReduceTasks();
    shuffles = reducers > 0;
    setup(context);
    try (HeldRows<R> rows =
        new HeldRows<>(context, settings.create() && !shuffles, facts, output, this::route)) {
      while (context.nextKeyValue()) {
        rows.add(context.getCurrentValue(), new Place(context));
      }
      count(rows.finish());
    } catch (IOException | DimkeyException e) {
      Causes.print(e);
      throw e;
    } finally {
      if (sideOutput != null) {
        sideOutput.close(context);
      }
      cleanup(context);
    }
  }

  private void route(R row, Object[] inputs, Keyed keyed) throws IOException, InterruptedException {
    int missing = shuffles ? firstMissing(keyed) : -1;
    if (missing >= 0) {
      // The reducer's number is the whole shuffle key, so Hadoop has nothing to sort.
      int hash = Arrays.hashCode(plan.keyBytes(missing, inputs));
      reducer.set(Math.floorMod(hash, reducers));
      context.write(reducer, row);
      shuffled++;
      return;
    }
    for (int key = 0; shuffles && key < plan.keyCount(); key++) {
      if (plan.isUnknown(key, keyed.id(key))) {
        nullKeys++;
      } else {
        found++;
      }
    }
    facts.write(row, keyed, output);
  }

  private int firstMissing(Keyed keyed) {
    for (int key = 0; key < plan.keyCount(); key++) {
      Long id = keyed.id(key);
      if (id == null || !plan.predates(key, id)) {
        return key;
      }
    }
    return -1;
  }

  /** The reducers count the keys of shuffled rows. */
  private void count(List<KeyCounts> all) {
    if (shuffles) {
      context.getCounter(KeyCounter.SHUFFLED_ROWS).increment(shuffled);
      context.getCounter(KeyCounter.FOUND).increment(found);
      context.getCounter(KeyCounter.NULL_KEYS).increment(nullKeys);
    } else {
      HeldRows.count(context, all);
    }
  }

  private void write(Object key, Object value) throws IOException, InterruptedException {
    if (!shuffles) {
      context.write(key, value);
      return;
    }
    if (sideOutput == null) {
      sideOutput = openSideOutput();
    }
    sideOutput.write(key, value);
  }

  /** A file of this attempt, which the job's committer keeps only if the attempt wins. */
  @SuppressWarnings("unchecked")
  private RecordWriter<Object, Object> openSideOutput() throws IOException, InterruptedException {
    try {
      return (RecordWriter<Object, Object>)
          ReflectionUtils.newInstance(context.getOutputFormatClass(), context.getConfiguration())
              .getRecordWriter(context);
    } catch (ClassNotFoundException e) {
      throw new IOException("the job's output format is not on the class path", e);
    }
  }
}
