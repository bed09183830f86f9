package io.dimkey;

import io.dimkey.v1.Column;
import io.dimkey.v1.Error;
import io.dimkey.v1.KeyReply;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/** Gathers the replies to a plan's requests into its output columns. */
final class Answers {
  private final KeyPlan plan;
  private final List<KeyCounts> counts;
  private final FrameBuilder columns;
  private final Map<Integer, String> rejections = new HashMap<>();

  Answers(KeyPlan plan, List<KeyCounts> counts, int expectedRows) {
    this.plan = plan;
    this.counts = counts;
    columns = new FrameBuilder(Fields.names(plan.answerFields()), expectedRows);
  }

  static List<KeyCounts> newCounts(KeyPlan plan) {
    return plan.targets.stream().map(target -> new KeyCounts()).toList();
  }

  /** Adds the answer to one request. */
  void add(List<KeyReply> pieces) {
    int start = columns.size();
    for (KeyReply piece : pieces) {
      List<Column> outputs = new ArrayList<>();
      for (int key = 0; key < plan.keyCount(); key++) {
        outputs.add(piece.getResults(key).getIds());
        counts.get(key).add(piece.getResults(key));
      }
      piece.getResultsList().forEach(result -> outputs.addAll(result.getAttributesList()));
      columns.addAll(outputs);
      for (Error reject : piece.getRejectsList()) {
        rejections.putIfAbsent(start + (int) reject.getRow() - 1, reject.getMessage());
      }
    }
  }

  int size() {
    return columns.size();
  }

  Frame build() {
    Frame frame = columns.build();
    if (plan.keying.rejects == null) {
      return frame;
    }
    ValuesBuilder causes = new ValuesBuilder(size());
    for (int row = 0; row < size(); row++) {
      causes.add(rejections.isEmpty() ? null : rejections.get(row));
    }
    return frame.with(plan.keying.rejects, causes.build());
  }

  /** Keys a whole frame of the plan's inputs, pipelined, and returns the outputs. */
  static Frame fetch(Connection connection, KeyPlan plan, boolean create, Frame inputs) {
    return fetch(connection, plan, create, inputs.size(), from -> inputs);
  }

  /**
   * As for one frame, but {@code pack} makes the inputs piece by piece, while the server works on
   * earlier ones. It gives a frame of some of the rows, from the given one on.
   */
  static Frame fetch(
      Connection connection, KeyPlan plan, boolean create, int rows, IntFunction<Frame> pack) {
    Answers answers = new Answers(plan, newCounts(plan), rows);
    Batching batching = plan.batching();
    try (KeyStream stream = new KeyStream(connection, create)) {
      for (int packed = 0; packed < rows; ) {
        Frame piece;
        try {
          piece = pack.apply(packed);
        } catch (DimkeyException e) {
          answers.receiveAll(stream);
          throw e.after(packed);
        }
        for (int from = 0, to; from < piece.size(); from = to) {
          if (stream.isFull()) {
            answers.receive(stream);
          }
          to = batching.end(piece, from);
          stream.send(plan.requestOf(piece.toWire(from, to), create));
        }
        packed += piece.size();
      }
      answers.receiveAll(stream);
    }
    return answers.build();
  }

  private void receiveAll(KeyStream stream) {
    while (!stream.isIdle()) {
      receive(stream);
    }
  }

  private void receive(KeyStream stream) {
    try {
      add(stream.receive());
    } catch (DimkeyException e) {
      throw e.after(size());
    }
  }
}
