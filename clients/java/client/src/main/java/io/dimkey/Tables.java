package io.dimkey;

import io.dimkey.v1.ListTablesRequest;
import io.dimkey.v1.TableName;
import io.dimkey.v1.TableSpec;
import io.dimkey.v1.TablesGrpc;
import java.util.ArrayList;
import java.util.List;

/**
 * The tables of a store. Thread-safe. Making one again with the same definition changes nothing.
 */
public final class Tables {
  private final Connection connection;

  Tables(Connection connection) {
    this.connection = connection;
  }

  /** A table or a dimension that exists. */
  public Table get(String name) {
    return new Table(
        connection,
        connection.call(
            TablesGrpc.getDescribeTableMethod(), TableName.newBuilder().setName(name).build()));
  }

  /** Tables and dimensions, in order of name. */
  public List<Table> list() {
    List<Table> tables = new ArrayList<>();
    connection
        .call(TablesGrpc.getListTablesMethod(), ListTablesRequest.getDefaultInstance())
        .getTablesList()
        .forEach(description -> tables.add(new Table(connection, description)));
    return tables;
  }

  public Table create(TableSpec spec) {
    return new Table(connection, connection.call(TablesGrpc.getCreateTableMethod(), spec));
  }

  /** Makes a table of cells. Each family is {@code NAME[:VERSIONS]}. */
  public Table createCells(String name, String... families) {
    TableSpec.Builder spec = TableSpec.newBuilder().setName(name);
    for (String family : families) {
      if (!family.matches("[^:]+(:\\d{1,9})?")) {
        throw DimkeyException.invalid("the family '" + family + "' is not NAME[:VERSIONS]");
      }
      String[] sides = family.split(":");
      spec.addFamiliesBuilder()
          .setName(sides[0])
          .setVersions(sides.length > 1 ? Integer.parseInt(sides[1]) : 1);
    }
    return create(spec.build());
  }

  /** Makes a table of typed columns, each {@code NAME[:TYPE]}, sorted by some of them. */
  public Table createMapped(String name, List<String> rowKey, String... columns) {
    TableSpec.Builder spec = TableSpec.newBuilder().setName(name);
    spec.addAllColumns(Fields.parseAll(columns)).getRowKeyBuilder().addAllColumns(rowKey);
    return create(spec.build());
  }
}
