package io.dimkey.spark;

import io.dimkey.Utf8;
import io.dimkey.Values;
import java.math.BigDecimal;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.unsafe.types.UTF8String;

/** Translates values to and from the form that they have in Spark's InternalRow. */
final class InternalValues {
  private InternalValues() {}

  static Object fromColumn(Values column, int row, DataType type) {
    if (column.isNull(row)) {
      return null;
    } else if (type instanceof StringType) {
      return UTF8String.fromBytes(column.getBytes(row));
    } else if (type instanceof IntegerType || type instanceof DateType) {
      return (int) column.getLong(row);
    } else if (type instanceof TimestampType) {
      return column.getLong(row);
    } else if (type instanceof DecimalType decimal) {
      return Decimal.apply((BigDecimal) column.get(row), decimal.precision(), decimal.scale());
    }
    return column.get(row);
  }

  /** The result may share memory with the value. */
  static Object toClient(Object value, DataType type) {
    if (value instanceof UTF8String text) {
      return new Utf8(text.getBytes());
    } else if (value instanceof Decimal decimal) {
      return decimal.toJavaBigDecimal();
    }
    return Carrier.of(type).toClient(value);
  }
}
