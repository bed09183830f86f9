package io.dimkey.mapreduce.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimkey.Keyed;
import io.dimkey.Utf8;
import io.dimkey.mapreduce.BadRowException;
import io.dimkey.mapreduce.Facts;
import java.io.IOException;
import java.nio.charset.MalformedInputException;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.io.Text;

/** Reads the keys of a row of delimited text, and writes the row as it came with its ids. */
final class CsvFacts extends Configured implements Facts<Text, CsvOutputFormat.Kind, Text> {
  private final Text line = new Text();
  private final byte[] digits = new byte[("," + Long.MAX_VALUE).length()];
  private CsvSettings settings;
  private Dialect dialect;
  private int[] places;
  private Text[] headers = {};

  @Override
  public void setConf(Configuration configuration) {
    super.setConf(configuration);
    if (configuration == null) {
      return;
    }
    settings = CsvSettings.load(configuration);
    Layout layout = settings.layout;
    dialect = settings.newDialect();
    places = settings.inputs.stream().mapToInt(name -> layout.placesOf(name)[0]).toArray();
    if (layout.header != null && layout.names.size() > 1) {
      headers = new Text[] {new Text(layout.header), new Text('\uFEFF' + layout.header)};
    }
  }

  @Override
  public Object[] inputs(Text row) throws BadRowException {
    scan(row);
    Object[] values = new Object[places.length];
    for (int i = 0; i < values.length; i++) {
      byte[] field = dialect.field(places[i]);
      values[i] = field == null ? null : new Utf8(field);
    }
    return values;
  }

  private void scan(Text row) throws BadRowException {
    if (dialect.scan(row.getBytes(), 0, row.getLength(), true) < 0) {
      throw new BadRowException(
          "a quote is left open, or text follows a closing quote: write a quote inside quotes"
              + " twice, or give --no-quotes if this file's quotes are plain text");
    }
    try {
      Text.validateUTF8(row.getBytes(), 0, row.getLength());
    } catch (MalformedInputException e) {
      throw new BadRowException("the row is not valid UTF-8: name its encoding with --encoding");
    }
    int width = settings.layout.names.size();
    if (dialect.fieldCount() != width) {
      throw new BadRowException("the row has " + dialect.fieldCount() + " fields, not " + width);
    }
    if (Arrays.asList(headers).contains(row)) {
      throw new BadRowException("the row repeats the header");
    }
  }

  @Override
  public void write(Text row, Keyed keyed, Output<CsvOutputFormat.Kind, Text> output)
      throws IOException, InterruptedException {
    line.set(row);
    for (int i = 0; i < settings.outputs.size(); i++) {
      Object value = keyed.get(i);
      if (value instanceof Long id && id >= 0) {
        appendId(id);
      } else {
        String text = value == null ? "" : dialect.quote(ValueText.of(value));
        byte[] field = ((char) dialect.delimiter + text).getBytes(UTF_8);
        line.append(field, 0, field.length);
      }
    }
    output.write(CsvOutputFormat.Kind.KEYED, line);
  }

  /** By way of a String, this would take a quarter of a mapper's time. */
  private void appendId(long id) {
    int start = digits.length;
    for (long rest = id; rest > 0 || start == digits.length; rest /= 10) {
      digits[--start] = (byte) ('0' + rest % 10);
    }
    digits[--start] = dialect.delimiter;
    line.append(digits, start, digits.length - start);
  }

  @Override
  public void reject(
      Text row, String place, String cause, Output<CsvOutputFormat.Kind, Text> output)
      throws IOException, InterruptedException {
    if (!settings.setsRowsAside) {
      throw new IOException(place + ": " + cause + " (--rejects FILE sets such rows aside)");
    }
    Dialect commas = new Dialect((byte) ',', true);
    line.set(commas.quote(place) + ',' + commas.quote(cause) + ",\"");
    for (int at = 0; at < row.getLength(); at++) {
      for (int times = row.getBytes()[at] == '"' ? 2 : 1; times > 0; times--) {
        line.append(row.getBytes(), at, 1);
      }
    }
    line.append(new byte[] {'"'}, 0, 1);
    output.write(CsvOutputFormat.Kind.REJECTED, line);
  }
}
