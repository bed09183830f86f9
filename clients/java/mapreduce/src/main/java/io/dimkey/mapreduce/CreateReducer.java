package io.dimkey.mapreduce;

import io.dimkey.DimkeyException;
import java.io.IOException;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Reducer;

/**
 * The reduce phase: creates the keys of the rows that {@link LookupMapper} shuffled, in batches
 * that span many keys, and writes the rows. {@link DimkeyJobs} sets it up.
 *
 * @param <R> the values of the job's input format
 */
public class CreateReducer<R extends Writable> extends Reducer<IntWritable, R, Object, Object> {
  @Override
  public void run(Context context) throws IOException, InterruptedException {
    Facts<R, Object, Object> facts = JobSettings.newFacts(context);
    Facts.Output<Object, Object> output = context::write;
    HeldRows.Handler<R> write = (row, inputs, keyed) -> facts.write(row, keyed, output);
    setup(context);
    try (HeldRows<R> rows = new HeldRows<>(context, true, facts, output, write)) {
      while (context.nextKey()) {
        for (R row : context.getValues()) {
          rows.add(row, "a shuffled row");
        }
      }
      HeldRows.count(context, rows.finish());

    } catch (IOException | DimkeyException e) {
      Causes.print(e);
      throw e;
    } finally {
      cleanup(context);
    }
  }
}
