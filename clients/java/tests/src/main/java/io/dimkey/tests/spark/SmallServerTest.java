package io.dimkey.tests.spark;

import static io.dimkey.tests.Checks.keys;
import static org.apache.spark.sql.functions.col;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.Keying;
import io.dimkey.Loading;
import io.dimkey.spark.DimkeyCatalog;
import io.dimkey.spark.DimkeySpark;
import io.dimkey.spark.SparkMembers;
import io.dimkey.tests.TestServer;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

class SmallServerTest extends WithSpark {
  private static final int ROWS = 12_000;

  private final Dataset<Row> rows =
      spark.range(0, ROWS, 1, 2).selectExpr("lpad(id, 200, '0') AS code");

  @Override
  protected TestServer newServer(Path data) {
    return TestServer.smallest(data);
  }

  @Test
  void longKeysAreLoadedKeyedAndErased() {
    SparkMembers.load(rows, client.options(), Loading.of("a", "code").create());
    Keying keying = Keying.of("a=code").key("b=code").key("c=code").create(true);
    Dataset<Row> keyed = DimkeySpark.assignTwoPhase(rows, client.options(), keying);
    assertEquals(ROWS, keyed.where("c_sk > 0").count());
    assertEquals(ROWS, SparkMembers.erase(rows, client.options(), "a").getMembers());
  }

  @Test
  void anEraseTakesMoreKeysThanOneRequestMay() {
    client.createDimension("a", "id:int64");
    assertEquals(
        100_002, SparkMembers.erase(spark.range(100_002), client.options(), "a").getUnknown());
  }

  @Test
  void aConditionThatIsTooLargeToSendIsLeftToSpark() {
    spark.conf().set("spark.sql.catalog.small", DimkeyCatalog.class.getName());
    spark.conf().set("spark.sql.catalog.small.server", server.address());
    spark.sql(
        "CREATE TABLE small.t (code STRING, a STRING, b STRING) TBLPROPERTIES (row_key = 'code')");
    rows.selectExpr("code", "repeat(code, 5)", "repeat(code, 5)").write().insertInto("small.t");
    Object[] wanted = keys("%0200d", 1500).stream().map(key -> key.repeat(5)).toArray();
    assertEquals(
        1500,
        spark.table("small.t").where(col("a").isin(wanted).and(col("b").isin(wanted))).count());
  }
}
