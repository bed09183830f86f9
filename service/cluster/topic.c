#include "service/cluster/topic.h"

#include <stdio.h>

constexpr int PATIENCE_MILLISECONDS = 3000;

typedef struct {
  const char *name;
  char value[16];
  bool at_least;
} setting;

constexpr int SETTING_COUNT = 7;

typedef struct {
  setting all[SETTING_COUNT];
} settings;

static settings safe_settings(const dk_kafka *kafka) {
  settings safe = {{{"min.insync.replicas", .at_least = true},
                    {"max.message.bytes", .at_least = true},
                    {"flush.messages", "1"},
                    {"unclean.leader.election.enable", "false"},
                    {"cleanup.policy", "delete"},
                    {"retention.ms", "-1"},
                    {"retention.bytes", "-1"}}};
  snprintf(safe.all[0].value, sizeof safe.all[0].value, "%d", kafka->replicas / 2 + 1);
  snprintf(safe.all[1].value, sizeof safe.all[1].value, "%zu", DK_KAFKA_RECORD_MAX_BYTES);
  return safe;
}

/* An administrative call, and its answer. */
typedef struct {
  dk_kafka *kafka;
  rd_kafka_AdminOptions_t *options;
  rd_kafka_queue_t *queue;
  rd_kafka_event_t *answer;
} admin_call;

#define AUTO_ADMIN_CALL DK_CLEANUP(end_call) admin_call

static admin_call begin_call(dk_kafka *kafka) {
  admin_call call = {kafka, rd_kafka_AdminOptions_new(kafka->consumer, RD_KAFKA_ADMIN_OP_ANY),
                     rd_kafka_queue_new(kafka->consumer)};
  rd_kafka_AdminOptions_set_request_timeout(call.options, 2 * PATIENCE_MILLISECONDS, nullptr, 0);
  return call;
}

static void end_call(admin_call *call) {
  rd_kafka_event_destroy(call->answer);
  rd_kafka_queue_destroy(call->queue);
  rd_kafka_AdminOptions_destroy(call->options);
}

static dk_status check(dk_kafka *kafka, rd_kafka_resp_err_t code, const char *cause,
                       dk_error *error) {
  cause = cause != nullptr ? cause : rd_kafka_err2str(code);
  switch (code) {
  case RD_KAFKA_RESP_ERR_NO_ERROR:
  case RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS:
    return DK_OK;
  case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
    return dk_fail(
        error, DK_INVALID,
        "Kafka cannot keep %d copies of %s (%s): start more brokers, or for a trial give "
        "--replicas 1",
        kafka->replicas, kafka->topic_name, cause);
  case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
  case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
  case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    return dk_fail(error, DK_DENIED, "Kafka refuses topic %s: %s", kafka->topic_name, cause);
  default:
    return dk_kafka_unavailable(kafka, cause, error);
  }
}

static dk_status await_answer(admin_call *call, dk_error *error) {
  call->answer = rd_kafka_queue_poll(call->queue, -1);
  return check(call->kafka, rd_kafka_event_error(call->answer),
               rd_kafka_event_error_string(call->answer), error);
}

dk_status dk_topic_create(dk_kafka *kafka, dk_error *error) {
  rd_kafka_NewTopic_t *topic =
      rd_kafka_NewTopic_new(kafka->topic_name, 1, kafka->replicas, nullptr, 0);
  const settings safe = safe_settings(kafka);
  for (size_t i = 0; i < SETTING_COUNT; i++) {
    rd_kafka_NewTopic_set_config(topic, safe.all[i].name, safe.all[i].value);
  }
  AUTO_ADMIN_CALL call = begin_call(kafka);
  rd_kafka_CreateTopics(kafka->consumer, &topic, 1, call.options, call.queue);
  rd_kafka_NewTopic_destroy(topic);
  DK_TRY(await_answer(&call, error));
  size_t count = 0;
  const rd_kafka_topic_result_t *result = *rd_kafka_CreateTopics_result_topics(call.answer, &count);
  return check(kafka, rd_kafka_topic_result_error(result),
               rd_kafka_topic_result_error_string(result), error);
}

static dk_status check_setting(const dk_kafka *kafka, const setting *safe,
                               const rd_kafka_ConfigResource_t *resource, dk_error *error) {
  size_t count = 0;
  const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
  const char *value = nullptr;
  for (size_t i = 0; i < count; i++) {
    if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), safe->name) == 0) {
      value = rd_kafka_ConfigEntry_value(entries[i]);
    }
  }
  if (value != nullptr &&
      (safe->at_least ? strtoll(value, nullptr, 10) >= strtoll(safe->value, nullptr, 10)
                      : strcmp(value, safe->value) == 0)) {
    return DK_OK;
  }
  return dk_fail(error, DK_INVALID, "Kafka topic %s is not safe: it has %s=%s, and needs %s%s",
                 kafka->topic_name, safe->name, value == nullptr ? "" : value,
                 safe->at_least ? "at least " : "", safe->value);
}

static dk_status check_settings(dk_kafka *kafka, dk_error *error) {
  rd_kafka_ConfigResource_t *asked =
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, kafka->topic_name);
  AUTO_ADMIN_CALL call = begin_call(kafka);
  rd_kafka_DescribeConfigs(kafka->consumer, &asked, 1, call.options, call.queue);
  rd_kafka_ConfigResource_destroy(asked);
  DK_TRY(await_answer(&call, error));
  size_t count = 0;
  const rd_kafka_ConfigResource_t *resource =
      *rd_kafka_DescribeConfigs_result_resources(call.answer, &count);
  DK_TRY(check(kafka, rd_kafka_ConfigResource_error(resource),
               rd_kafka_ConfigResource_error_string(resource), error));
  const settings safe = safe_settings(kafka);
  for (size_t i = 0; i < SETTING_COUNT; i++) {
    DK_TRY(check_setting(kafka, &safe.all[i], resource, error));
  }
  return DK_OK;
}

static dk_status check_partitions(dk_kafka *kafka, const rd_kafka_metadata_topic_t *topic,
                                  dk_error *error) {
  DK_TRY(check(kafka, topic->err, nullptr, error));
  if (topic->partition_cnt != 1) {
    return dk_fail(error, DK_INVALID,
                   "Kafka topic %s is not safe: it has %d partitions, and needs 1",
                   kafka->topic_name, topic->partition_cnt);
  }
  if (topic->partitions->replica_cnt < kafka->replicas) {
    return dk_fail(error, DK_INVALID,
                   "Kafka topic %s is not safe: it has %d replicas, and --replicas asks for %d",
                   kafka->topic_name, topic->partitions->replica_cnt, kafka->replicas);
  }
  return DK_OK;
}

/* Asks for all topics, since a handle on a missing one would remember it as missing. */
static dk_status find_topic(dk_kafka *kafka, bool *exists, dk_error *error) {
  const rd_kafka_metadata_t *metadata = nullptr;
  DK_TRY(check(kafka,
               rd_kafka_metadata(kafka->consumer, true, nullptr, &metadata, PATIENCE_MILLISECONDS),
               nullptr, error));
  dk_status status = dk_kafka_remember_brokers(kafka, metadata, error);
  for (int i = 0; status == DK_OK && i < metadata->topic_cnt; i++) {
    if (strcmp(metadata->topics[i].topic, kafka->topic_name) == 0) {
      *exists = true;
      status = check_partitions(kafka, &metadata->topics[i], error);
    }
  }
  rd_kafka_metadata_destroy(metadata);
  return status;
}

/* Not by rd_kafka_query_watermark_offsets, which waits for ever for a leader that has died. */
static dk_status find_offset(dk_kafka *kafka, int64_t which, int64_t *offset, dk_error *error) {
  rd_kafka_topic_partition_list_t *asked = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(asked, kafka->topic_name, 0)->offset = which;
  rd_kafka_resp_err_t code =
      rd_kafka_offsets_for_times(kafka->consumer, asked, PATIENCE_MILLISECONDS);
  code = code ? code : asked->elems->err;
  *offset = code ? 0 : asked->elems->offset;
  rd_kafka_topic_partition_list_destroy(asked);
  return check(kafka, code, nullptr, error);
}

dk_status dk_topic_inspect(dk_kafka *kafka, dk_topic_extent *extent, dk_error *error) {
  *extent = (dk_topic_extent){};
  DK_TRY(find_topic(kafka, &extent->exists, error));
  if (!extent->exists) {
    return DK_OK;
  }
  DK_TRY(check_settings(kafka, error));
  DK_TRY(find_offset(kafka, RD_KAFKA_OFFSET_BEGINNING, &extent->first_offset, error));
  return find_offset(kafka, RD_KAFKA_OFFSET_END, &extent->end_offset, error);
}

dk_status dk_topic_trim(dk_kafka *kafka, int64_t offset, dk_error *error) {
  rd_kafka_topic_partition_list_t *before = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(before, kafka->topic_name, 0)->offset = offset;
  rd_kafka_DeleteRecords_t *records = rd_kafka_DeleteRecords_new(before);
  rd_kafka_topic_partition_list_destroy(before);
  DK_READ_LOCK(&kafka->consuming);
  AUTO_ADMIN_CALL call = begin_call(kafka);
  rd_kafka_DeleteRecords(kafka->consumer, &records, 1, call.options, call.queue);
  rd_kafka_DeleteRecords_destroy(records);
  DK_TRY(await_answer(&call, error));
  return check(kafka, rd_kafka_DeleteRecords_result_offsets(call.answer)->elems->err, nullptr,
               error);
}
