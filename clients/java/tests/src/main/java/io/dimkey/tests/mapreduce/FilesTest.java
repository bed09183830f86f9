package io.dimkey.tests.mapreduce;

import static io.dimkey.tests.Checks.assertContains;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

class FilesTest extends WithHadoop {
  private static final String NAME = "--key k=name --create --reducers 0";

  private record Sample(String title, String flags, Charset encoding, String text) {
    Sample(String title, String text) {
      this(title, NAME, Charset.forName("UTF-8"), text);
    }
  }

  private static final List<Sample> SAMPLES =
      List.of(
          new Sample("BOM, CRLF, no last break", "\uFEFFname,n\r\nZoë,1\r\n\"a\r\nb\",2\r\nZoë ,3"),
          new Sample(
              "titles, padding, empty rows", "Report\n\n n ; NAME \n--;--\n1;a,b\n;\n\n2;\n"),
          new Sample("tabs and CR", "n\tname\r1\t5\" pipe\r2\t \"x\"\"y\" \r3\t\"  \"\r"),
          new Sample("a separator line", "sep=|\nname|n\na;b|1\n"),
          new Sample("one column", "name\nx\n\"y,z\"\n"),
          new Sample("UTF-16", NAME, UTF_16LE, "\uFEFFname,n\r\n\ud83c\udf33é,1\r\n"),
          new Sample("Latin-1", NAME + " --encoding windows-1252", ISO_8859_1, "name,n\nné,1\n"),
          new Sample("no header", "--key k=2 --no-header --reducers 0", ISO_8859_1, "1;p\n2;q\n"),
          new Sample("named columns", NAME + " --columns n,name", ISO_8859_1, "1|r\n2|s\n"),
          new Sample(
              "totals",
              NAME + " --totals skip",
              ISO_8859_1,
              "name;n\nTotal;1\n\nu;2\n\"TOTAL:\";3,5\n\n"),
          new Sample("no totals", "name,n\nTotal,1\nTotal,1 kg\n"),
          new Sample("no quotes", NAME + " --no-quotes", ISO_8859_1, "name,n\n\"t,1\n"));

  /** The job creates the keys, so the command finds them only if it reads the same ones. */
  @TestFactory
  Stream<DynamicTest> filesAreReadAsTheCommandReadsThem() {
    return SAMPLES.stream().map(s -> DynamicTest.dynamicTest(s.title(), () -> compare(s)));
  }

  private void compare(Sample sample) throws Exception {
    Path input = Files.writeString(folder.resolve("in.csv"), sample.text(), sample.encoding());
    succeeded(run(input, sample.flags()));
    String flags = sample.flags().replace(" --create", "").replace(" --reducers 0", "");
    String expected = server.command(("lookup " + input + " --on-miss fail " + flags).split(" "));
    assertEquals(expected.lines().toList(), String.join("", parts("part-")).lines().toList());
  }

  @Test
  void quotedLineBreaksSurviveSplits() throws Exception {
    // Fields whose lines look like rows, and that start with quotes or line breaks.
    List<String> pieces =
        List.of("\n", "\r\n", "\"\"", ",", "7,x\n", "8,\"\"y", "é", " ".repeat(40));
    Random random = new Random(1);
    StringBuilder text = new StringBuilder("\uFEFFtitle\nn,name\n");
    List<String> rows = new ArrayList<>();
    List<String> keys = new ArrayList<>();
    for (int row = 0; row < 3000; row++) {
      StringBuilder field = new StringBuilder();
      random.ints(random.nextInt(12), 0, pieces.size()).forEach(i -> field.append(pieces.get(i)));
      field.append(row == 1500 ? "9,z\n".repeat(3900) : "").append(row);
      rows.add(row + ",\"" + field + "\"");
      keys.add(field.toString().replace("\"\"", "\""));
      text.append(rows.get(row)).append(random.nextBoolean() ? "\n" : "\r\n");
    }
    Configuration configuration = configuration();
    configuration.setLong(FileInputFormat.SPLIT_MAXSIZE, 7001);
    succeeded(run(configuration, file(text.toString()), NAME));
    assertTrue(parts("part-").size() > 15);

    List<Object> ids = client.dimension("k").lookup(keys);
    for (String part : parts("part-")) {
      int at = "n,name,k_sk\n".length();
      for (int row = Integer.parseInt(part.substring(at, part.indexOf(',', at)));
          at < part.length();
          row++) {
        String line = rows.set(row, null) + "," + ids.get(row) + "\n";
        assertEquals(line, part.substring(at, at + line.length()));
        at += line.length();
      }
    }
    assertEquals(List.of(), rows.stream().filter(row -> row != null).toList());

    long lines = text.toString().lines().count();
    Path ragged = file(text + "1,2,3\n");
    configuration.setLong(FileInputFormat.SPLIT_MAXSIZE, 70_001);
    assertContains(
        "line " + (lines + 1) + ": the row has 3", run(configuration, ragged, NAME).err());
  }

  @Test
  void aFolderMayHoldCompressedAndEmptyFilesButNoOtherColumns() throws Exception {
    Path input = Files.createDirectory(folder.resolve("in"));
    Files.writeString(input.resolve("a.csv"), "n,name\n1,oak\n");
    Files.writeString(input.resolve("empty.csv"), "");
    try (OutputStream zipped = new GZIPOutputStream(Files.newOutputStream(input.resolve("b.gz")))) {
      zipped.write(("title\nn,name\n" + "2,oak\n".repeat(20_000)).getBytes(ISO_8859_1));
    }
    succeeded(run(input, NAME));
    assertEquals(20_001, body("n,name,k_sk").lines().filter(row -> row.endsWith("oak,1")).count());
    Files.writeString(input.resolve("c.csv"), "name,n\nelm,1\n");
    assertContains("but the first file has", run(input, NAME).err());
  }

  @Test
  void whatCannotBeReadIsRefusedWithItsCause() throws Exception {
    Path input = folder.resolve("in.csv");
    Files.writeString(input, "name,n\noak,1\nné,2\n", ISO_8859_1);
    assertContains("line 3: the row is not valid UTF-8", run(input, NAME).err());
    Files.writeString(input, "name,n\n\u0081,2\n", ISO_8859_1);
    assertContains("not valid windows-1252", run(input, NAME + " --encoding windows-1252").err());
    Files.writeString(input, "name,n\n", UTF_16LE);
    assertContains("UTF-16LE", run(input, NAME).err());
    assertContains("line 2: a quote is left open", run(file("name,n\n\"a,1\nb,2\n"), NAME).err());
    assertContains("line 2: the row repeats", run(file("name,n\nname,n\n"), NAME).err());
    assertContains("--header-row", run(file("name\nname,n\na,1\n"), NAME).err());
    assertContains(
        "line 2: the last row looks like totals", run(file("name,n\nTotal,1\n"), NAME).err());
    assertContains(
        "more than one column", run(file("name,Name\na,b\n"), NAME + " --key k=Name").err());
    assertContains("8 MiB", run(file("name,n\na," + "x".repeat(9 << 20)), NAME).err());
    assertEquals(0, client.counter("k").getMembers());
  }
}
