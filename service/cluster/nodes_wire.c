#include "service/cluster/nodes_wire.h"

#include "service/cluster/cluster.h"

void dk_nodes_to_wire(dk_call *call, Dimkey__V1__CountersReply *reply) {
  dk_cluster *cluster = dk_cluster_of(call->keystore);
  if (cluster == nullptr) {
    return;
  }
  DK_AUTO_BUFFER nodes = {};
  dk_cluster_list_nodes(cluster, &nodes);
  reply->n_nodes = DK_BUFFER_COUNT(&nodes, dk_node);
  reply->nodes = DK_ARENA_NEW(call->arena, Dimkey__V1__Node *, reply->n_nodes);
  for (size_t i = 0; i < reply->n_nodes; i++) {
    const dk_node *node = &DK_BUFFER_ITEMS(&nodes, dk_node)[i];
    Dimkey__V1__Node *message = reply->nodes[i] = DK_MESSAGE_NEW(call->arena, node);
    message->name = dk_arena_copy_string(call->arena, node->name);
    message->is_self = node->is_self;
    message->offset = node->offset;
    message->lag = node->lag;
    message->silent_seconds = node->silent_seconds;
  }
}
