package io.dimkey.tests.spark;

import static io.dimkey.tests.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.ClientOptions;
import io.dimkey.Keying;
import io.dimkey.Loading;
import io.dimkey.spark.DimkeySpark;
import io.dimkey.spark.SparkMembers;
import io.dimkey.v1.ExportForm;
import io.dimkey.v1.LoadReply;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

class MembersTest extends WithSpark {
  private final Loading loading = Loading.of("product", "sku");

  @Test
  void factsAreKeyedAsOfTheirTimeWithAttributes() {
    Dataset<Row> versions =
        spark
            .range(0, 30_000, 1, 3)
            .selectExpr(
                "concat('p', id % 10000) AS sku",
                "CAST(id / 100 AS DECIMAL(9,2)) AS cost",
                "int(id % 10000) AS shelf",
                "date_add(DATE'2024-01-01', int(id / 10000) * 10) AS since",
                "array(id) AS other");
    Loading history = loading.atColumn("since").ignore("other").create("cost");
    LoadReply reply = SparkMembers.load(versions, client.options(), history);
    assertEquals(List.of(10_000L, 20_000L), List.of(reply.getCreated(), reply.getVersions()));

    Dataset<Row> facts =
        values(
            "('p7', DATE'2024-01-10'), ('p7', DATE'2024-01-11'), ('new', DATE'2024-01-11') AS t(sku, day)");
    Keying keying =
        Keying.of("product=sku")
            .atColumn("day")
            .attr("product", "cost")
            .attr("product", "shelf")
            .attr("product", "is_inferred");
    assertEquals(
        "[[0.07, 7, false], [100.07, 7, false], [null, null, true]]",
        show(
            DimkeySpark.assign(facts, client.options(), keying.maxNew(1))
                .drop("sku", "day", "product_sk")));
    refused(
        "INVALID",
        "has history",
        () -> DimkeySpark.lookup(facts, client.options(), Keying.of("product=sku")));
  }

  @Test
  void aClashBetweenPartitionsIsRefusedBeforeAnythingIsLoaded() {
    client.createDimension("product", List.of("sku"), List.of("n:int64:history"));
    Dataset<Row> rows = spark.range(0, 4, 1, 2).selectExpr("concat('p', id % 3) AS sku", "id AS n");
    refused(
        "CONFLICT",
        "p0",
        () -> SparkMembers.load(rows, client.options(), loading.at("2024-01-01")));
    assertEquals(0, client.counter("product").getMembers());
  }

  @Test
  void membersAreImportedDeletedRenamedErasedAndExported() {
    ClientOptions options = client.options();
    Dataset<Row> old = values("(5, 'a', 1), (7, 'b', 2), (9, 'c', 3) AS t(id, sku, n)");
    assertEquals(
        3, SparkMembers.importRows(old, options, loading.idColumn("id").create()).getImported());
    SparkMembers.load(old.where("id = 5"), options, loading.delete(true));
    assertEquals(
        1,
        SparkMembers.rename(values("('b', 'B') AS t(was, now)"), options, "product").getRenamed());
    assertEquals(1, SparkMembers.erase(values("('c') AS t(sku)"), options, "product").getMembers());
    Dataset<Row> members =
        SparkMembers.export(spark, options, "product", ExportForm.EXPORT_FORM_MEMBERS);
    assertEquals(
        "[[5, a, 1, true], [7, B, 2, false]]",
        show(members.where("sku IS NOT NULL").drop("is_inferred")));
  }
}
