package io.dimkey.mapreduce.csv;

import io.dimkey.mapreduce.Serialized;
import java.io.IOException;
import java.io.Serializable;
import java.util.Base64;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** What the parts of the CSV job share, through its configuration. */
final class CsvSettings implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final String PROPERTY = "dimkey.csv";

  final FileOptions options;

  /** The columns that keying reads. */
  final List<String> inputs;

  final boolean setsRowsAside;

  /** That of the first file, which the others must agree with. */
  Layout layout;

  /** The columns that keying adds. */
  List<String> outputs;

  CsvSettings(FileOptions options, List<String> inputs, boolean setsRowsAside) {
    this.options = options;
    this.inputs = inputs;
    this.setsRowsAside = setsRowsAside;
  }

  static CsvSettings load(Configuration configuration) {
    return (CsvSettings) Serialized.read(Base64.getDecoder().decode(configuration.get(PROPERTY)));
  }

  void store(Configuration configuration) {
    configuration.set(PROPERTY, Base64.getEncoder().encodeToString(Serialized.write(this)));
  }

  Dialect newDialect() {
    return options.dialect(layout.delimiter);
  }

  Source open(Path file, Configuration configuration) throws IOException {
    return new Source(file, configuration, options.encoding());
  }

  Layout findLayout(Path file, Configuration configuration) throws IOException {
    try (Source source = open(file, configuration)) {
      return new LayoutFinder(source, options, inputs).find();
    }
  }
}
