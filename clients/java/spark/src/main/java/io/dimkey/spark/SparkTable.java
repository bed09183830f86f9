package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.v1.Table;
import io.dimkey.v1.TableKind;
import java.util.EnumSet;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A table or a dimension in the {@link DimkeyCatalog}. */
final class SparkTable implements SupportsRead, SupportsWrite {
  private final ClientOptions options;
  private final Table table;

  SparkTable(ClientOptions options, Table table) {
    this.options = options;
    this.table = table;
  }

  @Override
  public String name() {
    return table.getSpec().getName();
  }

  @Override
  @SuppressWarnings("deprecation")
  public StructType schema() {
    return SparkTypes.schemaOf(table.getFieldsList());
  }

  @Override
  public Set<TableCapability> capabilities() {
    return table.getKind() == TableKind.TABLE_KIND_DIMENSION
        ? EnumSet.of(TableCapability.BATCH_READ)
        : EnumSet.of(TableCapability.BATCH_READ, TableCapability.BATCH_WRITE);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap settings) {
    return new Pushdown(options, name(), schema(), settings);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    Write write =
        new Write() {
          @Override
          public BatchWrite toBatch() {
            return new TableWrite(options, table);
          }
        };
    return new WriteBuilder() {
      @Override
      public Write build() {
        return write;
      }
    };
  }
}
