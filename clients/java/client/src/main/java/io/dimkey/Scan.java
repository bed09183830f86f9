package io.dimkey;

import io.dimkey.v1.AsOf;
import io.dimkey.v1.Comparison;
import io.dimkey.v1.KeyRange;
import io.dimkey.v1.ReadOptions;
import io.dimkey.v1.ScanRequest;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;

/** Which rows and fields of a table to read. Immutable: each setter returns a changed copy. */
public final class Scan extends Options<Scan> {
  private static final long serialVersionUID = 1L;

  private ScanRequest request = ScanRequest.getDefaultInstance();

  private Scan() {}

  /** Every row, with all its fields. */
  public static Scan all() {
    return new Scan();
  }

  /** Adds a condition. IN takes any number of values, the tests for NULL none, the others one. */
  public Scan where(String field, Comparison comparison, Object... values) {
    return set(scan -> {
      scan.addWhereBuilder().setField(field).setComparison(comparison);
      if (values.length > 0 || comparison == Comparison.COMPARISON_IN) {
        scan.getWhereBuilder(scan.getWhereCount() - 1).setValues(Values.of(values).toWire());
      }
    });
  }

  public Scan select(String... fields) {
    return set(scan -> scan.getOptionsBuilder().clearSelect().addAllSelect(List.of(fields)));
  }

  /** The most rows to return: at least 1. */
  public Scan limit(long rows) {
    if (rows < 1) {
      throw DimkeyException.invalid("a limit must be at least 1");
    }
    return set(scan -> scan.setLimit(rows));
  }

  /** For cells: the newest so many versions of each. The default is 1. */
  public Scan versions(int count) {
    return set(scan -> scan.getOptionsBuilder().setVersions(count));
  }

  /** Leaves out versions after this time. */
  public Scan asOf(Instant time) {
    AsOf asOf = AsOf.newBuilder().setMicros(ValuesBuilder.microsOf(time)).build();
    return set(scan -> scan.getOptionsBuilder().setAsOf(asOf));
  }

  /** Reads a mapped table as the cells that hold it. */
  public Scan cells() {
    return set(scan -> scan.getOptionsBuilder().setCells(true));
  }

  /** Compares text as it is given, as SQL engines do, rather than in a key's canonical form. */
  public Scan exactText() {
    return set(scan -> scan.setExactText(true));
  }

  Scan within(KeyRange split) {
    return set(scan -> scan.setSplit(split));
  }

  ScanRequest.Builder toRequest(String table) {
    ScanRequest.Builder scan = request.toBuilder().setTable(table);
    scan.getOptionsBuilder().setTextOptions(text);
    return scan;
  }

  /** What a get takes of it. */
  ReadOptions toReadOptions() {
    if (!request.toBuilder().clearOptions().build().equals(ScanRequest.getDefaultInstance())) {
      throw DimkeyException.invalid("a get takes no condition and no limit");
    }
    return toRequest("").getOptions();
  }

  private Scan set(Consumer<ScanRequest.Builder> change) {
    ScanRequest.Builder changed = request.toBuilder();
    change.accept(changed);
    return with(copy -> copy.request = changed.build());
  }
}
