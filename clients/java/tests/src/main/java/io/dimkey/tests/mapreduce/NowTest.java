package io.dimkey.tests.mapreduce;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.tests.Shop;
import io.dimkey.tests.TestServer;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class NowTest extends WithHadoop {

  @Override
  protected TestServer newServer(Path data) {
    return Shop.serve(data);
  }

  @Test
  void nowIsTheStores() throws Exception {
    succeeded(run(file("code\ns1\n"), "--key shop=code --at now --attr shop.size"));
    assertEquals("s1,2,large\n", body("code,shop_sk,shop_size"));
  }
}
