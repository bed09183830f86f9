#include "service/cluster/kafka.h"

#include "base/log.h"

#include <ctype.h>
#include <stdio.h>
#include <syslog.h>

typedef struct {
  const char *name;
  const char *value;
} property;

/* A user may change these. */
static const property defaults[] = {
    {"client.id", "dimkey"},
    {"socket.nagle.disable", "true"},
    {"reconnect.backoff.max.ms", "1000"},
    {"topic.metadata.refresh.interval.ms", "3000"},
    {"socket.timeout.ms", "10000"},
    {"linger.ms", "0"},
    {"message.timeout.ms", "5000"},
    {"fetch.wait.max.ms", "250"},
    {"fetch.error.backoff.ms", "100"},
};

/* The promises rest on these. */
static const property fixed[] = {
    {"enable.idempotence", "true"},        {"acks", "all"},
    {"allow.auto.create.topics", "false"}, {"auto.offset.reset", "error"},
    {"auto.commit.enable", "false"},       {"check.crcs", "true"},
    {"message.max.bytes", "52428800"},
};

static void take_complaint(const rd_kafka_t *handle, int level, const char *facility,
                           const char *message) {
  (void)facility;
  dk_kafka *kafka = rd_kafka_opaque(handle);
  if (level <= LOG_ERR) {
    const char *after_thread_name = strstr(message, "]: ");
    DK_LOCK(&kafka->mutex);
    snprintf(kafka->last_complaint, sizeof kafka->last_complaint, "%s",
             after_thread_name == nullptr ? message : after_thread_name + 3);
  }
}

static void report_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque) {
  (void)handle;
  dk_kafka *kafka = opaque;
  if (!message->err) {
    kafka->stored_offset = message->offset;
    DK_LOCK(&kafka->mutex);
    kafka->last_complaint[0] = '\0';
  }
  kafka->listener(kafka->context, (uintptr_t)message->_private,
                  message->err ? rd_kafka_err2str(message->err) : nullptr);
}

static dk_status set(rd_kafka_conf_t *conf, const char *name, const char *value, dk_error *error) {
  char complaint[300];
  return rd_kafka_conf_set(conf, name, value, complaint, sizeof complaint) == RD_KAFKA_CONF_OK
             ? DK_OK
             : dk_fail(error, DK_INVALID, "%s", complaint);
}

static dk_status set_all(rd_kafka_conf_t *conf, const property *properties, size_t count,
                         dk_error *error) {
  for (size_t i = 0; i < count; i++) {
    DK_TRY(set(conf, properties[i].name, properties[i].value, error));
  }
  return DK_OK;
}

static char *trim(char *text) {
  char *end = text + strlen(text);
  while (end > text && isspace((unsigned char)end[-1])) {
    *--end = '\0';
  }
  return text + strspn(text, " \t");
}

static dk_status set_line(rd_kafka_conf_t *conf, char *line, dk_error *error) {
  const char *name = trim(strsep(&line, "="));
  if (name[0] == '#' || (name[0] == '\0' && line == nullptr)) {
    return DK_OK;
  }
  if (line == nullptr) {
    return dk_fail(error, DK_INVALID, "write name=value");
  }
  const char *value = trim(line);
  for (size_t i = 0; i < DK_LENGTH(fixed); i++) {
    if (strcmp(name, fixed[i].name) == 0 && strcmp(value, fixed[i].value) != 0) {
      return dk_fail(error, DK_INVALID, "dimkey needs %s=%s", name, fixed[i].value);
    }
  }
  return set(conf, name, value, error);
}

static dk_status set_lines(rd_kafka_conf_t *conf, const char *text, dk_error *error) {
  DK_AUTO_FREE char *copy = dk_copy_string(text);
  char *rest = copy;
  for (size_t number = 1; rest != nullptr; number++) {
    if (set_line(conf, strsep(&rest, "\n"), error) != DK_OK) {
      return dk_error_wrap(error, "--kafka-config, line %zu", number);
    }
  }
  return DK_OK;
}

static dk_status configure(rd_kafka_conf_t *conf, const dk_kafka_settings *settings,
                           dk_error *error) {
  DK_AUTO_FREE char *queue_kib = dk_format("%zu", settings->memory_bytes / DK_KIB);
  DK_TRY(set(conf, "queued.max.messages.kbytes", queue_kib, error));
  DK_TRY(set_all(conf, defaults, DK_LENGTH(defaults), error));
  DK_TRY(settings->properties == nullptr ? DK_OK : set_lines(conf, settings->properties, error));
  DK_TRY(set(conf, "bootstrap.servers", settings->brokers, error));
  return set_all(conf, fixed, DK_LENGTH(fixed), error);
}

static rd_kafka_conf_t *copy_configuration(dk_kafka *kafka) {
  DK_LOCK(&kafka->mutex);
  return rd_kafka_conf_dup(kafka->configuration);
}

static dk_status open_handle(dk_kafka *kafka, rd_kafka_type_t type, rd_kafka_t **handle,
                             dk_error *error) {
  rd_kafka_conf_t *conf = copy_configuration(kafka);
  char complaint[400];
  *handle = rd_kafka_new(type, conf, complaint, sizeof complaint);
  if (*handle == nullptr) {
    rd_kafka_conf_destroy(conf);
    return dk_fail(error, DK_INVALID, "the Kafka settings do not work: %s", complaint);
  }
  return DK_OK;
}

dk_status dk_kafka_remember_brokers(dk_kafka *kafka, const rd_kafka_metadata_t *metadata,
                                    dk_error *error) {
  DK_AUTO_BUFFER all = {};
  dk_buffer_printf(&all, "%s", kafka->given_brokers);
  for (int i = 0; i < metadata->broker_cnt; i++) {
    const rd_kafka_metadata_broker_t *broker = &metadata->brokers[i];
    dk_buffer_printf(&all, strchr(broker->host, ':') == nullptr ? ",%s:%d" : ",[%s]:%d",
                     broker->host, broker->port);
  }
  DK_LOCK(&kafka->mutex);
  return set(kafka->configuration, "bootstrap.servers", dk_buffer_string(&all), error);
}

dk_status dk_kafka_open(dk_kafka *kafka, const dk_kafka_settings *settings,
                        dk_delivery_listener *listener, void *context, dk_error *error) {
  *kafka = (dk_kafka){.topic_name = dk_format("dimkey.%s", settings->group),
                      .given_brokers = dk_copy_string(settings->brokers),
                      .replicas = settings->replicas,
                      .configuration = rd_kafka_conf_new(),
                      .listener = listener,
                      .context = context,
                      .stored_offset = -1};
  dk_rwlock_init(&kafka->consuming);
  pthread_mutex_init(&kafka->sending, nullptr);
  pthread_mutex_init(&kafka->mutex, nullptr);
  rd_kafka_conf_set_opaque(kafka->configuration, kafka);
  rd_kafka_conf_set_log_cb(kafka->configuration, take_complaint);
  rd_kafka_conf_set_dr_msg_cb(kafka->configuration, report_delivery);
  DK_TRY(configure(kafka->configuration, settings, error));
  DK_TRY(open_handle(kafka, RD_KAFKA_PRODUCER, &kafka->producer, error));
  return open_handle(kafka, RD_KAFKA_CONSUMER, &kafka->consumer, error);
}

static void release_topic(dk_kafka *kafka) {
  if (kafka->reading != nullptr) {
    rd_kafka_queue_destroy(kafka->arrivals);
    rd_kafka_topic_destroy(kafka->reading);
    kafka->reading = nullptr;
  }
}

void dk_kafka_close(dk_kafka *kafka) {
  release_topic(kafka);
  if (kafka->producer != nullptr) {
    rd_kafka_destroy(kafka->producer);
  }
  if (kafka->consumer != nullptr) {
    rd_kafka_destroy(kafka->consumer);
  }
  rd_kafka_conf_destroy(kafka->configuration);
  free(kafka->given_brokers);
  free(kafka->topic_name);
}

dk_status dk_kafka_unavailable(dk_kafka *kafka, const char *cause, dk_error *error) {
  DK_LOCK(&kafka->mutex);
  const bool complained = kafka->last_complaint[0] != '\0';
  return dk_fail(error, DK_UNAVAILABLE, "Kafka topic %s is unavailable: %s%s%s", kafka->topic_name,
                 cause, complained ? "; last error: " : "", kafka->last_complaint);
}

dk_status dk_kafka_send(dk_kafka *kafka, dk_buffer *record, uint64_t ticket, dk_error *error) {
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): librdkafka only hands it back */
  void *opaque = (void *)(uintptr_t)ticket;
  DK_LOCK(&kafka->sending);
  const rd_kafka_resp_err_t failure = rd_kafka_producev(
      kafka->producer, RD_KAFKA_V_TOPIC(kafka->topic_name), RD_KAFKA_V_PARTITION(0),
      RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_FREE), RD_KAFKA_V_VALUE(record->data, record->size),
      RD_KAFKA_V_OPAQUE(opaque), RD_KAFKA_V_END);
  if (failure) {
    return dk_kafka_unavailable(kafka, rd_kafka_err2str(failure), error);
  }
  *record = (dk_buffer){};
  return DK_OK;
}

/* An idempotent producer gives up for good when it and a new leader disagree on its sequence, as
 * they may after records have timed out. Its records' senders hear that those may be lost. */
static dk_status renew_producer(dk_kafka *kafka, dk_error *error) {
  rd_kafka_t *broken = kafka->producer;
  rd_kafka_t *fresh = nullptr;
  DK_TRY(open_handle(kafka, RD_KAFKA_PRODUCER, &fresh, error));
  {
    DK_LOCK(&kafka->sending);
    kafka->producer = fresh;
  }
  rd_kafka_purge(broken, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(broken, 0);
  rd_kafka_destroy(broken);
  return DK_OK;
}

dk_status dk_kafka_renew_consumer(dk_kafka *kafka, dk_error *error) {
  rd_kafka_t *old = kafka->consumer;
  rd_kafka_t *fresh = nullptr;
  DK_TRY(open_handle(kafka, RD_KAFKA_CONSUMER, &fresh, error));
  {
    DK_WRITE_LOCK(&kafka->consuming);
    kafka->consumer = fresh;
  }
  release_topic(kafka);
  rd_kafka_destroy(old);
  return DK_OK;
}

dk_status dk_kafka_poll(dk_kafka *kafka, int64_t micros, dk_error *error) {
  {
    DK_READ_LOCK(&kafka->consuming);
    rd_kafka_poll(kafka->consumer, 0);
  }
  rd_kafka_poll(kafka->producer, (int)(micros / DK_MILLISECOND));
  char complaint[400];
  if (!rd_kafka_fatal_error(kafka->producer, complaint, sizeof complaint)) {
    return DK_OK;
  }
  dk_log(DK_LOG_WARNING, "kafka_reconnecting", "%s", complaint);
  dk_sleep_micros(micros);
  return renew_producer(kafka, error);
}

dk_status dk_kafka_start_reading(dk_kafka *kafka, int64_t offset, dk_error *error) {
  /* Not before the topic exists, or librdkafka takes it for missing until its next refresh. */
  if (kafka->reading == nullptr) {
    kafka->reading = rd_kafka_topic_new(kafka->consumer, kafka->topic_name, nullptr);
    DK_ASSERT(kafka->reading != nullptr);
    /* What is left in a deleted partition's own queue would keep the consumer from ever closing. */
    kafka->arrivals = rd_kafka_queue_new(kafka->consumer);
  }
  return rd_kafka_consume_start_queue(kafka->reading, 0, offset, kafka->arrivals) == 0
             ? DK_OK
             : dk_kafka_unavailable(kafka, rd_kafka_err2str(rd_kafka_last_error()), error);
}

void dk_kafka_stop_reading(dk_kafka *kafka) {
  rd_kafka_consume_stop(kafka->reading, 0);
}

dk_status dk_kafka_read(dk_kafka *kafka, int64_t micros, rd_kafka_message_t **message,
                        dk_error *error) {
  *message = rd_kafka_consume_queue(kafka->arrivals, (int)(micros / DK_MILLISECOND));
  if (*message == nullptr || !(*message)->err) {
    return DK_OK;
  }
  (void)dk_kafka_unavailable(kafka, rd_kafka_message_errstr(*message), error);
  rd_kafka_message_destroy(*message);
  *message = nullptr;
  return DK_UNAVAILABLE;
}

int64_t dk_kafka_known_end(dk_kafka *kafka) {
  int64_t first = 0;
  int64_t end = -1;
  DK_READ_LOCK(&kafka->consuming);
  rd_kafka_get_watermark_offsets(kafka->consumer, kafka->topic_name, 0, &first, &end);
  return end;
}
