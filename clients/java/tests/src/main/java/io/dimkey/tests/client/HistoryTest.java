package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.keys;
import static io.dimkey.tests.Checks.refused;
import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.Dimension;
import io.dimkey.Download;
import io.dimkey.Frame;
import io.dimkey.Keying;
import io.dimkey.Loading;
import io.dimkey.RowKeyer;
import io.dimkey.tests.WithServer;
import io.dimkey.v1.ExportForm;
import io.dimkey.v1.ExportReply;
import io.dimkey.v1.LoadReply;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class HistoryTest extends WithServer {
  private final Loading loading = Loading.of("customer", "code");
  private final Keying keying = Keying.of("customer=code");

  /** Ann is small from June, with id 1, and large from August, with id 2. */
  private Dimension loadAnn() {
    Frame rows =
        Frame.of("code", List.of("ann", "ann"))
            .with("size", List.of("small", "large"))
            .with("since", List.of(LocalDate.of(2024, 6, 1), LocalDate.of(2024, 8, 1)));
    LoadReply reply = client.load(rows, loading.atColumn("since").create("size"));
    assertEquals(List.of(1L, 1L), List.of(reply.getCreated(), reply.getVersions()));
    return client.dimension("customer");
  }

  @Test
  void factsGetTheVersionOfTheirOwnTimeEvenThroughACache() {
    Dimension customers = loadAnn();
    List<Object> got = new ArrayList<>();
    RowKeyer<Object> keyer =
        client.assignRows(
            keying.atColumn("day").attr("customer", "size"),
            (row, keyed) -> got.add(keyed.id(0) + " " + keyed.get("customer_size")));
    try (keyer) {
      keyer.cache(10).buffer(1);
      List.of("2024-02-01", "2024-07-15", "2024-08-01").forEach(day -> keyer.add(null, "ann", day));
    }
    assertEquals(List.of("1 small", "1 small", "2 large"), got);
    assertEquals(1, keyer.counts().get(0).early());

    Frame facts = Frame.of("code", List.of("ann"));
    refused("INVALID", "has history", () -> client.lookup(facts, keying));
    refused("INVALID", "", () -> customers.lookup(List.of("ann")));
    assertEquals(List.of(2L), client.lookup(facts, keying.at("now")).column("customer_sk"));
    assertEquals(
        List.of(1L), client.lookup(facts, keying.member(true)).column("customer_member_sk"));
    assertEquals(
        List.of(1L), customers.at(Instant.parse("2024-07-31T23:59:59Z")).lookup(List.of("ann")));
  }

  @Test
  void aMemberFirstSeenInAFactIsFilledInUnderTheSameId() {
    client.createDimension("customer", List.of("code"), List.of("name"));
    client.admin().addAttributes("customer", "limit:decimal(9,2)");
    Frame facts = Frame.of("code", List.of("ann")).with("who", List.of("A."));
    Keying wide = keying.attr("customer", "name").attr("guess:customer_sk", "is_inferred");
    Frame keyed = client.assign(facts, wide.newAttr("customer", "name", "who"));
    assertEquals(List.of("code", "who", "customer_sk", "customer_name", "guess"), keyed.names());
    assertEquals(List.of("ann", "A.", 1L, "A.", true), keyed.row(0));

    Frame rows =
        facts.with("full name", List.of("Ann")).with("limit", List.of(new BigDecimal("9.5")));
    refused("INVALID", "who", () -> client.load(rows, loading.attr("name", "full name")));
    assertEquals(1, client.load(rows, loading.attr("name", "full name").ignore("who")).getFilled());
    assertEquals(
        List.of("ann", "A.", 1L, "Ann", false, new BigDecimal("9.50")),
        client.lookup(facts, wide.attr("customer", "limit")).row(0));
    refused("INVALID", "colour", () -> client.lookup(facts, keying.attr("customer", "colour")));
    refused("INVALID", "no key uses", () -> client.lookup(facts, keying.attr("shop", "name")));
  }

  @Test
  void repliesLargerThanAMessageKeepTheirOrder() {
    List<String> codes = keys("c%d", 2000);
    List<String> notes = keys("%d" + "x".repeat(5000), 2000);
    client.load(Frame.of("code", codes).with("note", notes), loading.create());
    Frame keyed = client.lookup(Frame.of("code", codes), keying.attr("customer", "note"));
    assertEquals(notes, keyed.column("customer_note"));
    assertEquals(2000L, keyed.column("customer_sk").get(1999));
  }

  @Test
  void membersAreDeletedRenamedAndErased() {
    Dimension customers = loadAnn();
    assertEquals(1, customers.delete(List.of("ann"), "2024-09-01").getChanged());
    Frame history = customers.export(ExportForm.EXPORT_FORM_HISTORY, "").toFrame();
    assertEquals(Instant.parse("2024-09-01T00:00:00Z"), history.column("valid_to").get(2));
    assertEquals(1, customers.rename(List.of("ann"), List.of("anna")).getRenamed());
    assertEquals(List.of(1L, 1L), customers.members().lookup(List.of("ann", "anna")));
    assertEquals(2, customers.erase(List.of("anna")).getIds());
    assertEquals(asList(null, null), customers.reverse(1, 2));
    assertArrayEquals(new long[] {3}, customers.members().getOrCreate(List.of("anna")));
  }

  @Test
  void aFullLoadClosesTheAbsentAndAnExportGoesOnFromItsCursor() {
    Dimension customers = loadAnn();
    Download<ExportReply> first = customers.export();
    first.toFrame();
    Frame bob = Frame.of("code", List.of("bob")).with("size", List.of("small"));
    Loading snapshot = loading.at("2024-10-01").full(true);
    assertEquals(1, client.load(bob, snapshot.dryRun(true)).getClosed());
    String cursor = first.lastReply().getCursor();
    assertEquals(0, customers.export(ExportForm.EXPORT_FORM_MEMBERS, cursor).toFrame().size());
    assertEquals(1, client.load(bob, snapshot).getClosed());
    Frame changed = customers.export(ExportForm.EXPORT_FORM_MEMBERS, cursor).toFrame();
    assertEquals(List.of(true, false), changed.column("is_deleted"));

    Frame other = Frame.of("code", List.of("bob")).with("size", List.of("large"));
    refused("CONFLICT", "bob", () -> client.load(other, loading.at("2024-10-01")));
    assertEquals(1, client.load(other, loading.at("2024-10-01").correct(true)).getChanged());
  }

  @Test
  void aTypeTwoTableIsImportedWithItsIds() {
    Frame table =
        Frame.ofRows(
            List.of("sk", "code", "size", "from", "through"),
            List.of(
                asList(70, "ann", "small", "2024-06-01", "2024-07-31"),
                asList(90, "ann", "large", "2024-08-01", null)));
    Loading import2 =
        loading.idColumn("sk").atColumn("from").throughColumn("through").create("size");
    assertEquals(90, client.importRows(table, import2).getLastId());
    Frame facts =
        Frame.of("code", List.of("ann", "ann"))
            .with("at", List.of("2024-07-31T12:00:00", "2024-08-01"));
    assertEquals(
        List.of(70L, 90L), client.lookup(facts, keying.atColumn("at")).column("customer_sk"));
  }
}
