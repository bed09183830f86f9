package io.dimkey.spark;

import io.dimkey.DimkeyException;
import io.dimkey.Fields;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.Field;
import io.dimkey.v1.Type;
import java.util.List;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Translates between Spark's types and dimkey's. */
final class SparkTypes {
  private SparkTypes() {}

  static StructType schemaOf(List<Field> fields) {
    StructType schema = new StructType();
    for (Field field : fields) {
      schema = schema.add(field.getName(), typeOf(field));
    }
    return schema;
  }

  static DataType typeOf(Field field) {
    return switch (field.getType()) {
      case TYPE_BYTES -> DataTypes.BinaryType;
      case TYPE_INT32 -> DataTypes.IntegerType;
      case TYPE_INT64 -> DataTypes.LongType;
      case TYPE_DATE -> DataTypes.DateType;
      case TYPE_TIMESTAMP -> DataTypes.TimestampType;
      case TYPE_FLOAT64 -> DataTypes.DoubleType;
      case TYPE_DECIMAL -> DataTypes.createDecimalType(field.getPrecision(), field.getScale());
      case TYPE_BOOL -> DataTypes.BooleanType;
      default -> DataTypes.StringType;
    };
  }

  static Field fieldOf(StructField column) {
    Field field = Fields.of(column.name(), typeOf(column));
    if (column.dataType() instanceof DecimalType decimal) {
      return field.toBuilder().setPrecision(decimal.precision()).setScale(decimal.scale()).build();
    }
    return field;
  }

  private static Type typeOf(StructField column) {
    if (column.dataType() instanceof StringType) {
      return Type.TYPE_TEXT;
    } else if (column.dataType() instanceof DecimalType) {
      return Type.TYPE_DECIMAL;
    }
    return switch (column.dataType().typeName()) {
      case "void" -> Type.TYPE_TEXT;
      case "binary" -> Type.TYPE_BYTES;
      case "byte", "short", "integer" -> Type.TYPE_INT32;
      case "long" -> Type.TYPE_INT64;
      case "date" -> Type.TYPE_DATE;
      case "timestamp", "timestamp_ntz" -> Type.TYPE_TIMESTAMP;
      case "float", "double" -> Type.TYPE_FLOAT64;
      case "boolean" -> Type.TYPE_BOOL;
      default ->
          throw new DimkeyException(
              ErrorCode.ERROR_CODE_INVALID,
              String.format(
                  "the column %s is of type %s, which dimkey does not have",
                  column.name(), column.dataType().simpleString()));
    };
  }
}
