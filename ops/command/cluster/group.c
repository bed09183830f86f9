#include "ops/command/cluster/group.h"

#include "base/log.h"
#include "ops/command/cluster/seed.h"
#include "service/small_file.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

constexpr int MAX_REPLICAS = 9;
/* Seconds without progress, after which a member serves what it has, and a newcomer gives up. */
constexpr int MEMBER_PATIENCE = 3;
constexpr int NEWCOMER_PATIENCE = 30;

static struct {
  char *kafka;
  char *group;
  char *kafka_config;
  char *replicas;
  char *node;
  char *from_backup;
} given;

const struct poptOption dk_group_options[] = {
    DK_OPTION_VALUE("kafka", &given.kafka, "BROKERS",
                    "be a node of a group, on these Kafka brokers"),
    DK_OPTION_VALUE("group", &given.group, "NAME", "the group; with --create, found it if missing"),
    DK_OPTION_VALUE("kafka-config", &given.kafka_config, "FILE",
                    "librdkafka's settings, as for TLS and SASL, in lines of name=value"),
    DK_OPTION_VALUE("replicas", &given.replicas, "N", "copies that Kafka must keep (default 3)"),
    DK_OPTION_VALUE("node", &given.node, "NAME", "this node's name (default HOSTNAME:DIR)"),
    DK_OPTION_VALUE("from-backup", &given.from_backup, "FILE",
                    "start an empty node from this backup, or found the group on it"),
    POPT_TABLEEND,
};

static dk_status read_settings(dk_invocation *invocation, const dk_keystore_options *store,
                               dk_kafka_settings *settings) {
  if (given.kafka == nullptr || given.group == nullptr) {
    return dk_fail_usage(invocation,
                         "a node of a group needs both --kafka BROKERS and --group NAME");
  }
  int64_t replicas = 3;
  DK_TRY(dk_option_integer(invocation, "--replicas", given.replicas, 1, &replicas));
  if (replicas > MAX_REPLICAS) {
    return dk_fail_usage(invocation, "--replicas must be at most %d", MAX_REPLICAS);
  }
  const size_t memory = store->memory_bytes != 0 ? store->memory_bytes : dk_default_memory_bytes();
  *settings = (dk_kafka_settings){.brokers = given.kafka,
                                  .group = given.group,
                                  .replicas = (int)replicas,
                                  .memory_bytes = DK_MIN(memory / 32 + DK_KIB, 256 * DK_MIB)};
  return given.kafka_config == nullptr
             ? DK_OK
             : dk_read_small_file(given.kafka_config, invocation->arena, &settings->properties,
                                  invocation->error);
}

static dk_status connect_node(dk_invocation *invocation, const dk_keystore_options *store,
                              dk_cluster **cluster) {
  dk_kafka_settings settings;
  DK_TRY(read_settings(invocation, store, &settings));
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host);
  DK_AUTO_FREE char *name =
      given.node != nullptr ? dk_copy_string(given.node) : dk_format("%s:%s", host, store->path);
  return dk_cluster_connect(&settings, name, cluster, invocation->error);
}

/* A mistyped name must not start a second id space, nor an old backup issue its ids again. */
static dk_status make_store(dk_cluster *cluster, const dk_keystore_options *store,
                            dk_keystore **keystore, dk_error *error) {
  bool found = false;
  DK_TRY(dk_cluster_find_group(cluster, &found, error));
  if (!found && (store->mode == DK_OPEN_EXISTING || given.from_backup != nullptr)) {
    return dk_fail(
        error, DK_NOT_FOUND,
        "there is no group %s on these brokers: found it with --create, or by serving the "
        "store that it starts from",
        given.group);
  }
  DK_TRY(given.from_backup == nullptr ? DK_OK
                                      : dk_seed_restore(given.from_backup, store->path, error));
  dk_keystore_options making = *store;
  making.mode = DK_OPEN_OR_CREATE;
  return dk_keystore_open(&making, keystore, error);
}

static bool is_told_to_stop(void) {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT);
}

static dk_status await_join(dk_cluster *cluster, dk_error *error) {
  dk_join_progress progress = {};
  for (int idle_seconds = 0, seconds = 1; !is_told_to_stop(); seconds++) {
    const int64_t offset = progress.offset;
    DK_TRY(dk_cluster_await_join(cluster, &progress, error));
    idle_seconds = progress.offset == offset ? idle_seconds + 1 : 0;
    if (progress.caught_up) {
      return DK_OK;
    }
    if (progress.is_member && idle_seconds >= MEMBER_PATIENCE && !progress.suspect) {
      dk_log(DK_LOG_WARNING, "not_caught_up", "only known keys are answered: %s", error->message);
      return DK_OK;
    }
    if (idle_seconds >= NEWCOMER_PATIENCE) {
      return dk_error_wrap(error, "cannot join group %s", given.group);
    }
    if (seconds % 10 == 0) {
      dk_log(DK_LOG_INFO, "catching_up", "at offset %" PRId64, progress.offset);
    }
  }
  return dk_fail(error, DK_CANCELLED, "stopped while catching up with group %s", given.group);
}

static dk_status join(dk_cluster *cluster, const dk_keystore_options *store, dk_keystore **keystore,
                      dk_error *error) {
  dk_keystore_options existing = *store;
  existing.mode = DK_OPEN_EXISTING;
  const dk_status status = dk_keystore_open(&existing, keystore, error);
  const char *backup_name = nullptr;
  if (status == DK_NOT_FOUND) {
    DK_TRY(make_store(cluster, store, keystore, error));
  } else if (status != DK_OK) {
    return status;
  } else if (given.from_backup != nullptr) {
    DK_TRY(dk_seed_check(given.from_backup, *keystore, error));
    backup_name = basename(given.from_backup);
  }
  dk_cluster_join(cluster, *keystore, backup_name);
  return await_join(cluster, error);
}

dk_status dk_group_open(dk_invocation *invocation, const dk_keystore_options *store,
                        dk_keystore **keystore_out, dk_cluster **cluster_out) {
  *cluster_out = nullptr;
  if (!given.kafka && !given.group && !given.kafka_config && !given.replicas && !given.node &&
      !given.from_backup) {
    return dk_keystore_open(store, keystore_out, invocation->error);
  }
  dk_cluster *cluster = nullptr;
  DK_TRY(connect_node(invocation, store, &cluster));
  dk_keystore *keystore = nullptr;
  if (join(cluster, store, &keystore, invocation->error) != DK_OK) {
    dk_cluster_leave(cluster);
    dk_keystore_close(keystore);
    return invocation->error->status;
  }
  *keystore_out = keystore;
  *cluster_out = cluster;
  return DK_OK;
}
