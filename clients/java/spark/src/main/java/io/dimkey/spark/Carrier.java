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
    return switch (this) {
      case TEXT -> DataTypes.BinaryType;
      case DATE -> DataTypes.IntegerType;
      case TIMESTAMP -> DataTypes.LongType;
      case LOCAL_TIME, PLAIN -> type;
    };
  }

  Column pack(Column column) {
    return switch (this) {
      case TEXT -> column.cast(DataTypes.BinaryType);
      case DATE -> call_function("unix_date", column);
      case TIMESTAMP -> call_function("unix_micros", column);
      case LOCAL_TIME, PLAIN -> column;
    };
  }

  Column unpack(Column column, DataType type) {
    return switch (this) {
      case TEXT -> column.cast(type);
      case DATE -> call_function("date_from_unix_date", column);
      case TIMESTAMP -> call_function("timestamp_micros", column);
      case LOCAL_TIME, PLAIN -> column;
    };
  }

  /** A carried value as the client takes it. */
  Object toClient(Object carried) {
    if (carried == null) {
      return null;
    }
    return switch (this) {
      case TEXT -> new Utf8((byte[]) carried);
      case DATE -> LocalDate.ofEpochDay((Integer) carried);
      case TIMESTAMP -> Values.instantOf((Long) carried);
      case LOCAL_TIME -> DateTimeFormatter.ISO_LOCAL_DATE_TIME.format((LocalDateTime) carried);
      case PLAIN -> carried;
    };
  }

  /** A value from the client as a column of this type carries it. */
  static Object fromClient(Object value, Type type) {
    if (value == null) {
      return null;
    }
    return switch (type) {
      case TYPE_TEXT, TYPE_NOCASE -> ((String) value).getBytes(StandardCharsets.UTF_8);
      case TYPE_INT32 -> ((Long) value).intValue();
      case TYPE_DATE -> (int) ((LocalDate) value).toEpochDay();
      case TYPE_TIMESTAMP ->
          ((Instant) value).getEpochSecond() * 1_000_000 + ((Instant) value).getNano() / 1000;
      default -> value;
    };
  }
}
