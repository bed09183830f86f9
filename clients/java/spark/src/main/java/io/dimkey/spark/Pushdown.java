package io.dimkey.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimkey.ClientOptions;
import io.dimkey.Scan;
import io.dimkey.v1.Comparison;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Turns what Spark offers into a {@link Scan}. Spark trusts every filter that is not handed back,
 * so only those are taken that the server applies exactly as Spark would.
 */
final class Pushdown
    implements SupportsPushDownV2Filters, SupportsPushDownRequiredColumns, SupportsPushDownLimit {
  private static final int MAX_VALUES = 2000;
  private static final int MAX_VALUE_BYTES = 1024;

  // Conditions share a weight, so that a scan fits the smallest server: their bytes, and so much
  // more for each one and for each of its values.
  private static final int MAX_WEIGHT = 1 << 20;
  private static final int CONDITION_WEIGHT = 1024;
  private static final int VALUE_WEIGHT = 256;

  private static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();
  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();
  private static final long MICROS_PER_DAY = 86_400_000_000L;
  private static final Map<String, Comparison> COMPARISONS =
      Map.of(
          "=",
          Comparison.COMPARISON_EQUAL,
          "<>",
          Comparison.COMPARISON_NOT_EQUAL,
          "<",
          Comparison.COMPARISON_LESS,
          "<=",
          Comparison.COMPARISON_LESS_OR_EQUAL,
          ">",
          Comparison.COMPARISON_GREATER,
          ">=",
          Comparison.COMPARISON_GREATER_OR_EQUAL,
          "IN",
          Comparison.COMPARISON_IN,
          "STARTS_WITH",
          Comparison.COMPARISON_STARTS_WITH,
          "IS_NULL",
          Comparison.COMPARISON_IS_NULL,
          "IS_NOT_NULL",
          Comparison.COMPARISON_IS_NOT_NULL);

  private final ClientOptions options;
  private final String table;
  private final StructType schema;
  private final int splits;
  private final List<Predicate> pushed = new ArrayList<>();
  private StructType columns;
  private Scan scan = Scan.all().exactText();
  private int pushedWeight;
  private String limitText = "";

  Pushdown(
      ClientOptions options, String table, StructType schema, CaseInsensitiveStringMap settings) {
    this.options = options;
    this.table = table;
    this.schema = schema;
    columns = schema;
    splits = settings.getInt("splits", 0);
    scan = scan.versions(settings.getInt("versions", 1));
    if (settings.containsKey("as_of")) {
      scan = scan.asOf(Instant.parse(settings.get("as_of")));
    }
  }

  @Override
  public Predicate[] pushPredicates(Predicate[] predicates) {
    return Arrays.stream(predicates).filter(each -> !push(each)).toArray(Predicate[]::new);
  }

  private boolean push(Predicate predicate) {
    Comparison comparison = COMPARISONS.get(predicate.name());
    Expression[] sides = predicate.children();
    if (comparison == null
        || sides.length > MAX_VALUES
        || !(sides[0] instanceof NamedReference column)) {
      return false;
    }
    String field = column.fieldNames()[0];
    DataType type = schema.apply(field).dataType();
    Object[] values = new Object[sides.length - 1];
    for (int i = 0; i < values.length; i++) {
      if (!(sides[i + 1] instanceof Literal<?> literal)
          || !literal.dataType().equals(type)
          || !fits(literal.value(), type)) {
        return false;
      }
      values[i] = InternalValues.toClient(literal.value(), type);
    }
    int weight = CONDITION_WEIGHT + Arrays.stream(values).mapToInt(Pushdown::weigh).sum();
    if (pushedWeight + weight > MAX_WEIGHT) {
      return false;
    }
    pushedWeight += weight;
    scan = scan.where(field, comparison, values);
    return pushed.add(predicate);
  }

  private static int weigh(Object value) {
    if (value instanceof byte[] bytes) {
      return VALUE_WEIGHT + bytes.length;
    }
    return VALUE_WEIGHT + value.toString().getBytes(UTF_8).length;
  }

  /** Whether a field could hold the value. The server refuses to compare with any other. */
  private static boolean fits(Object value, DataType type) {
    if (value instanceof UTF8String text) {
      byte[] bytes = text.getBytes();
      return fits(bytes, type) && Arrays.equals(bytes, new String(bytes, UTF_8).getBytes(UTF_8));
    } else if (value instanceof byte[] bytes) {
      return bytes.length <= MAX_VALUE_BYTES;
    } else if (value instanceof Double real) {
      // Spark's IN, unlike its =, may tell -0 from 0 and NaN from itself.
      return real != 0 && !real.isNaN();
    } else if (value != null && type.equals(DataTypes.DateType)) {
      return FIRST_DAY <= (Integer) value && (Integer) value <= LAST_DAY;
    } else if (value != null && type.equals(DataTypes.TimestampType)) {
      return fits((int) Math.floorDiv((Long) value, MICROS_PER_DAY), DataTypes.DateType);
    }
    return value != null;
  }

  @Override
  public Predicate[] pushedPredicates() {
    return pushed.toArray(Predicate[]::new);
  }

  @Override
  public void pruneColumns(StructType required) {
    columns = required;
  }

  /** Each split stops at the limit, and Spark cuts their union. */
  @Override
  public boolean pushLimit(int limit) {
    scan = scan.limit(Math.max(limit, 1));
    limitText = ", limit " + limit;
    return true;
  }

  @Override
  public TableRead build() {
    String description = "dimkey " + table + ", where " + pushed + limitText;
    return new TableRead(
        options, table, scan.select(columns.fieldNames()), columns, splits, description);
  }
}
