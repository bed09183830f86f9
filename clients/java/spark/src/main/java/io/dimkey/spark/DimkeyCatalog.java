package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import io.dimkey.DimkeyException;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.TableKind;
import io.dimkey.v1.TableSpec;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Shows a store's tables and dimensions to Spark SQL. Set {@code spark.sql.catalog.NAME} to this
 * class, and {@code spark.sql.catalog.NAME.server} to the service's addresses.
 */
public final class DimkeyCatalog implements TableCatalog {
  private String name;
  private ClientOptions options;

  @Override
  public void initialize(String catalogName, CaseInsensitiveStringMap settings) {
    name = catalogName;
    options = ClientOptions.of(settings.get("server"));
    settings.forEach((key, value) -> options = apply(key, value));
  }

  private ClientOptions apply(String setting, String value) {
    return switch (setting) {
      case "server" -> options;
      case "store_id" -> options.storeId(value);
      case "timeout" ->
          options.timeout(Duration.ofMillis((long) (Double.parseDouble(value) * 1000)));
      case "tls" -> value.equalsIgnoreCase("false") ? options : options.tls();
      case "tls_ca" -> options.tlsCa(Path.of(value));
      case "tls_cert" -> options.tlsCert(Path.of(value));
      case "tls_key" -> options.tlsKey(Path.of(value));
      case "token" -> options.token(value);
      case "token_file" -> options.tokenFile(Path.of(value));
      default ->
          throw new IllegalArgumentException("the catalog " + name + " has no setting " + setting);
    };
  }

  /** The first store that answers is the catalog's for good. */
  private synchronized DimkeyClient connect() {
    DimkeyClient client = DimkeyClient.connect(options);
    options = client.options();
    return client;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Identifier[] listTables(String[] namespace) {
    try (DimkeyClient client = connect()) {
      return client.tables().list().stream()
          .filter(table -> namespace.length == 0)
          .map(table -> Identifier.of(namespace, table.name()))
          .toArray(Identifier[]::new);
    }
  }

  @Override
  public Table loadTable(Identifier identifier) throws NoSuchTableException {
    if (identifier.namespace().length > 0) {
      throw new NoSuchTableException(identifier);
    }
    try (DimkeyClient client = connect()) {
      return new SparkTable(client.options(), client.tables().get(identifier.name()).description());
    } catch (DimkeyException e) {
      if (e.code() == ErrorCode.ERROR_CODE_NOT_FOUND) {
        throw new NoSuchTableException(identifier);
      }
      throw e;
    }
  }

  /** Needs {@code TBLPROPERTIES (row_key = 'a,b')}, and takes {@code force_unique = true}. */
  @Override
  @SuppressWarnings("deprecation")
  public Table createTable(
      Identifier identifier, StructType schema, Transform[] partitions, Map<String, String> given) {
    if (!given.containsKey("row_key") || partitions.length + identifier.namespace().length > 0) {
      throw new IllegalArgumentException(
          "a table needs TBLPROPERTIES (row_key = 'COL,...'), and has no partitions or namespace");
    }
    given.forEach(DimkeyCatalog::checkProperty);
    TableSpec.Builder spec =
        TableSpec.newBuilder()
            .setName(identifier.name())
            .setForceUnique(Boolean.parseBoolean(given.get("force_unique")));
    spec.getRowKeyBuilder().addAllColumns(List.of(given.get("row_key").trim().split(" *, *")));
    for (StructField column : schema.fields()) {
      spec.addColumns(SparkTypes.fieldOf(column));
    }
    try (DimkeyClient client = connect()) {
      return new SparkTable(client.options(), client.tables().create(spec.build()).description());
    }
  }

  /** A mistyped force_unique would lose rows in silence. */
  private static void checkProperty(String property, String value) {
    boolean isKnown =
        property.equals("force_unique")
            ? value.matches("(?i)true|false")
            : property.matches("row_key|owner|provider|comment");
    if (!isKnown) {
      throw new IllegalArgumentException(
          String.format(
              "a table has row_key and force_unique = true|false, but not %s = %s",
              property, value));
    }
  }

  @Override
  public boolean dropTable(Identifier identifier) {
    if (!tableExists(identifier)) {
      return false;
    }
    try (DimkeyClient client = connect()) {
      if (client.tables().get(identifier.name()).description().getKind()
          == TableKind.TABLE_KIND_DIMENSION) {
        throw new UnsupportedOperationException("a dimension is dropped only by `dimkey drop`");
      }
      client.admin().drop(identifier.name());
      return true;
    }
  }

  @Override
  public Table alterTable(Identifier identifier, TableChange... changes) {
    throw new UnsupportedOperationException("a table's definition cannot be changed");
  }

  @Override
  public void renameTable(Identifier from, Identifier to) {
    throw new UnsupportedOperationException("a table cannot be renamed");
  }
}
