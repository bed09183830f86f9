package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/** What our code needs inside a Spark task. */
final class Tasks {
  private Tasks() {}

  /** A client that is closed when the task ends, in whatever way. */
  static DimkeyClient connect(ClientOptions options) {
    DimkeyClient client = DimkeyClient.connect(options);
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> client.close());
    return client;
  }

  static <I, O> Iterator<O> map(Iterator<I> input, Function<I, O> function) {
    Queue<O> output = new ArrayDeque<>();
    return pull(input, item -> output.add(function.apply(item)), () -> {}, output);
  }

  /** Feeds the input to a stage that fills a queue, only as fast as Spark drains that queue. */
  static <I, O> Iterator<O> pull(
      Iterator<I> input, Consumer<I> stage, Runnable finish, Queue<O> output) {
    return new Iterator<>() {
      private boolean finished;

      @Override
      public boolean hasNext() {
        while (output.isEmpty() && !finished) {
          if (input.hasNext()) {
            stage.accept(input.next());
          } else {
            finished = true;
            finish.run();
          }
        }
        return !output.isEmpty();
      }

      @Override
      public O next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return output.remove();
      }
    };
  }
}
