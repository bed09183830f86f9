package io.dimkey.spark;

import io.dimkey.Frame;
import io.dimkey.FrameBuilder;
import java.util.List;
import java.util.function.Consumer;

/** Packs rows into frames of one request's size. */
final class FrameCutter {
  private final List<String> names;
  private final Consumer<Frame> sink;
  private FrameBuilder filling;

  FrameCutter(List<String> names, Consumer<Frame> sink) {
    this.names = names;
    this.sink = sink;
  }

  void add(Object[] row) {
    filling = filling != null ? filling : new FrameBuilder(names, 1024);
    if (filling.add(row).isFull()) {
      flush();
    }
  }

  void flush() {
    if (filling != null) {
      sink.accept(filling.build());
      filling = null;
    }
  }
}
