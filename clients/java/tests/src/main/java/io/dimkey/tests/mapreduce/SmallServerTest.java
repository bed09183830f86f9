package io.dimkey.tests.mapreduce;

import static io.dimkey.tests.Checks.assertContains;
import static io.dimkey.tests.Checks.keys;

import io.dimkey.tests.TestServer;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class SmallServerTest extends WithHadoop {

  @Override
  protected TestServer newServer(Path data) {
    return TestServer.smallest(data);
  }

  @Test
  void longKeysInAColumnThatManyKeysShare() throws Exception {
    Path input = file("code\n" + String.join("\n", keys("k%0200d", 5000)) + "\n");
    String flags = "--create --max-new 5000 --key a=code --key b=code --key c=code";
    assertContains("0 found, 15000 created", succeeded(run(input, flags)).err());
  }
}
