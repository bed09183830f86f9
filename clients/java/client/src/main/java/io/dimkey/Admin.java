package io.dimkey;

import io.dimkey.v1.AdminGrpc;
import io.dimkey.v1.AlterRequest;
import io.dimkey.v1.CatalogGrpc;
import io.dimkey.v1.Counter;
import io.dimkey.v1.DropRequest;
import io.dimkey.v1.FreezeRequest;
import io.dimkey.v1.ThawRequest;
import java.util.List;

/** Changes to a dimension, sequence or table as a whole. They need admin rights on its name. */
public final class Admin {
  private final Connection connection;

  Admin(Connection connection) {
    this.connection = connection;
  }

  /** Sets the last id that may be issued. */
  public Counter setMaxId(String name, long maxId) {
    AlterRequest.Builder request = AlterRequest.newBuilder().setName(name);
    request.getMaxIdBuilder().setValue(maxId);
    return connection.call(CatalogGrpc.getAlterMethod(), request.build());
  }

  /** Adds attributes, each {@code NAME[:TYPE][:history]}. They are NULL until loaded. */
  public void addAttributes(String dimension, String... attributes) {
    AlterRequest.Builder request = AlterRequest.newBuilder().setName(dimension);
    request.addAllAddAttributes(Fields.parseAttributes(attributes));
    connection.call(CatalogGrpc.getAlterMethod(), request.build());
  }

  /** Stops it from issuing ids, and returns the last one issued. */
  public long freeze(String name) {
    FreezeRequest request = FreezeRequest.newBuilder().setName(name).build();
    return connection.call(AdminGrpc.getFreezeMethod(), request).getLastId();
  }

  public void thaw(String name) {
    connection.call(AdminGrpc.getThawMethod(), ThawRequest.newBuilder().setName(name).build());
  }

  /** Deletes it for good, with all that it holds. */
  public void drop(String name) {
    DropRequest.Builder request = DropRequest.newBuilder().setName(name).setConfirm(name);
    request.setRequestId(RequestIds.next());
    connection.upload(AdminGrpc.getDropMethod(), List.of(request.build()));
  }
}
