package io.dimkey.tests.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.spark.DimkeySpark;
import io.dimkey.tests.Shop;
import io.dimkey.tests.TestServer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.Test;

class NowTest extends WithSpark {

  @Override
  protected TestServer newServer(Path data) {
    return Shop.serve(data);
  }

  @Test
  void aBatchJobHasTheStoresTimeOfTheCall() {
    Dataset<Row> keyed =
        DimkeySpark.assign(values("('s1') AS t(code)"), server.address(), Shop.NOW);
    Shop.resize(client, "huge");
    assertEquals("[[s1, 2, large]]", show(keyed));
  }

  @Test
  void aStreamMovesOnWithTheStoresTime() throws Exception {
    Path input = Files.createDirectory(folder.resolve("in"));
    Dataset<Row> stream = spark.readStream().text(input.toString()).toDF("code");
    Dataset<Row> keyed = DimkeySpark.assign(stream, server.address(), Shop.NOW);
    Shop.resize(client, "huge");
    Files.writeString(input.resolve("1.txt"), "s1\n");
    keyed
        .writeStream()
        .format("memory")
        .queryName("sized")
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();
    assertEquals("[[s1, 3, huge]]", show(spark.table("sized")));
  }
}
