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
    switch (field.getType()) {
      case TYPE_BYTES:
        return DataTypes.BinaryType;
      case TYPE_INT32:
        return DataTypes.IntegerType;
      case TYPE_INT64:
        return DataTypes.LongType;
      case TYPE_DATE:
        return DataTypes.DateType;
      case TYPE_TIMESTAMP:
        return DataTypes.TimestampType;
      case TYPE_FLOAT64:
        return DataTypes.DoubleType;
      case TYPE_DECIMAL:
        return DataTypes.createDecimalType(field.getPrecision(), field.getScale());
      case TYPE_BOOL:
        return DataTypes.BooleanType;
      default:
        return DataTypes.StringType;
    }
  }

  static Field fieldOf(StructField column) {
    Field field = Fields.of(column.name(), typeOf(column));
    if (!(column.dataType() instanceof DecimalType)) {
      return field;
    }
    DecimalType decimal = (DecimalType) column.dataType();
    return field.toBuilder().setPrecision(decimal.precision()).setScale(decimal.scale()).build();
  }

  private static Type typeOf(StructField column) {
    if (column.dataType() instanceof StringType) {
      return Type.TYPE_TEXT;
    } else if (column.dataType() instanceof DecimalType) {
      return Type.TYPE_DECIMAL;
    }
    switch (column.dataType().typeName()) {
      case "void":
        return Type.TYPE_TEXT;
      case "binary":
        return Type.TYPE_BYTES;
      case "byte":
      case "short":
      case "integer":
        return Type.TYPE_INT32;
      case "long":
        return Type.TYPE_INT64;
      case "date":
        return Type.TYPE_DATE;
      case "timestamp":
      case "timestamp_ntz":
        return Type.TYPE_TIMESTAMP;
      case "float":
      case "double":
        return Type.TYPE_FLOAT64;
      case "boolean":
        return Type.TYPE_BOOL;
      default:
        throw new DimkeyException(
            ErrorCode.ERROR_CODE_INVALID,
            String.format(
                "the column %s is of type %s, which dimkey does not have",
                column.name(), column.dataType().simpleString()));
    }
  }
}
