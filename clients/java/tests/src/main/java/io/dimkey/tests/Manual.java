package io.dimkey.tests;

import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The pages under docs/. */
public final class Manual {
  private Manual() {}

  /** A page's blocks of code in one language. There must be some. */
  public static List<String> blocks(String page, String language) throws IOException {
    List<String> blocks =
        Pattern.compile("(?ms)^```" + language + "\n(.*?)^```")
            .matcher(Files.readString(Path.of("docs", page)))
            .results()
            .map(block -> block.group(1))
            .toList();
    assertFalse(blocks.isEmpty(), page + " has no " + language);
    return blocks;
  }
}
