package io.dimkey.spark;

import static org.apache.spark.sql.functions.call_function;

import io.dimkey.Utf8;
import io.dimkey.Values;
import io.dimkey.v1.Type;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;

/**
 * The form in which a column passes through our code in a task: text as its bytes, dates and times
 * as numbers. That is faster than Spark's String and java.sql classes, and exact: those replace
 * invalid UTF-8, and depend on the JVM's calendar and time zone.
 */
enum Carrier {
  TEXT,
  DATE,
  TIMESTAMP,
  /** A time without a zone. It is sent as text, so that the option {@code timezone} applies. */
  LOCAL_TIME,
  PLAIN;

  static Carrier of(DataType type) {
    if (type instanceof StringType) {
      return TEXT;
    } else if (type.equals(DataTypes.DateType)) {
      return DATE;
    } else if (type.equals(DataTypes.TimestampType)) {
      return TIMESTAMP;
    }
    return type.equals(DataTypes.TimestampNTZType) ? LOCAL_TIME : PLAIN;
  }

  DataType carriedType(DataType type) {
    switch (this) {
      case TEXT:
        return DataTypes.BinaryType;
      case DATE:
        return DataTypes.IntegerType;
      case TIMESTAMP:
        return DataTypes.LongType;
      default:
        return type;
    }
  }

  Column pack(Column column) {
    switch (this) {
      case TEXT:
        return column.cast(DataTypes.BinaryType);
      case DATE:
        return call_function("unix_date", column);
      case TIMESTAMP:
        return call_function("unix_micros", column);
      default:
        return column;
    }
  }

  Column unpack(Column column, DataType type) {
    switch (this) {
      case TEXT:
        return column.cast(type);
      case DATE:
        return call_function("date_from_unix_date", column);
      case TIMESTAMP:
        return call_function("timestamp_micros", column);
      default:
        return column;
    }
  }

  /** A carried value as the client takes it. */
  Object toClient(Object carried) {
    if (carried == null) {
      return null;
    }
    switch (this) {
      case TEXT:
        return new Utf8((byte[]) carried);
      case DATE:
        return LocalDate.ofEpochDay((Integer) carried);
      case TIMESTAMP:
        return Values.instantOf((Long) carried);
      case LOCAL_TIME:
        return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format((LocalDateTime) carried);
      default:
        return carried;
    }
  }

  /** A value from the client as a column of this type carries it. */
  static Object fromClient(Object value, Type type) {
    if (value == null) {
      return null;
    }
    switch (type) {
      case TYPE_TEXT:
      case TYPE_NOCASE:
        return ((String) value).getBytes(StandardCharsets.UTF_8);
      case TYPE_INT32:
        return ((Long) value).intValue();
      case TYPE_DATE:
        return (int) ((LocalDate) value).toEpochDay();
      case TYPE_TIMESTAMP:
        return ((Instant) value).getEpochSecond() * 1_000_000 + ((Instant) value).getNano() / 1000;
      default:
        return value;
    }
  }
}
