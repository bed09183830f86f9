package io.dimkey.spark;

import static org.apache.spark.sql.functions.col;

import io.dimkey.Frame;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Takes a Dataset's columns to their {@link Carrier}s and back, and reads chosen ones from the
 * packed rows. Packed columns are named by position, since the user's names may repeat or hold
 * dots.
 */
final class PackedRows implements Serializable {
  private static final long serialVersionUID = 1L;

  private final int[] places;
  private final Carrier[] carriers;

  /** For reading these columns from the packed rows of a Dataset with this schema. */
  PackedRows(StructType schema, List<String> columns) {
    List<String> names = List.of(schema.fieldNames());
    places = columns.stream().mapToInt(column -> Frame.find(names, column)).toArray();
    carriers = new Carrier[places.length];
    Arrays.setAll(carriers, i -> Carrier.of(schema.fields()[places[i]].dataType()));
  }

  /** The chosen columns of a packed row, as the client takes them. */
  Object[] read(Row row) {
    Object[] values = new Object[places.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = carriers[i].toClient(row.get(places[i]));
    }
    return values;
  }

  /** Only these columns, under these names. */
  static Dataset<Row> select(Dataset<?> rows, List<String> columns) {
    List<String> names = List.of(rows.columns());
    return byPosition(rows)
        .select(
            columns.stream()
                .map(column -> col(nameAt(Frame.find(names, column))).as(column))
                .toArray(Column[]::new));
  }

  static Dataset<Row> pack(Dataset<?> rows) {
    StructField[] fields = rows.schema().fields();
    Column[] packed = new Column[fields.length];
    Arrays.setAll(packed, i -> Carrier.of(fields[i].dataType()).pack(col(nameAt(i))).as(nameAt(i)));
    return byPosition(rows).select(packed);
  }

  static StructType packedSchema(StructType schema) {
    StructType packed = new StructType();
    for (StructField field : schema.fields()) {
      packed =
          packed.add(
              nameAt(packed.length()),
              Carrier.of(field.dataType()).carriedType(field.dataType()),
              field.nullable());
    }
    return packed;
  }

  static Dataset<Row> unpack(Dataset<Row> packed, StructType schema) {
    StructField[] fields = schema.fields();
    Column[] columns = new Column[fields.length];
    for (int i = 0; i < fields.length; i++) {
      columns[i] =
          Carrier.of(fields[i].dataType())
              .unpack(col(nameAt(i)), fields[i].dataType())
              .as(fields[i].name(), fields[i].metadata());
    }
    return packed.select(columns);
  }

  /** About how much memory a packed row holds. */
  static long weigh(Row row) {
    long bytes = 0;
    for (int i = 0; i < row.length(); i++) {
      Object value = row.get(i);
      bytes += 32 + (value instanceof byte[] data ? data.length : 0);
    }
    return bytes;
  }

  private static Dataset<Row> byPosition(Dataset<?> rows) {
    String[] names = new String[rows.columns().length];
    Arrays.setAll(names, PackedRows::nameAt);
    return rows.toDF(names);
  }

  private static String nameAt(int position) {
    return "c" + position;
  }
}
