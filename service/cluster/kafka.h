/* The connection to a group's topic, which has one partition. */
#pragma once

#include "base/buffer.h"
#include "base/thread.h"

#include <librdkafka/rdkafka.h>

/* The largest mutation, with room for its wrappings. */
constexpr size_t DK_KAFKA_RECORD_MAX_BYTES = 50 * DK_MIB;

typedef struct {
  const char *brokers;
  const char *group;
  const char *properties; /* librdkafka's, as lines of name=value; or NULL */
  int replicas;
  size_t memory_bytes; /* for records that wait to be applied */
} dk_kafka_settings;

/* Told whether the brokers have stored a record: `failure` is NULL if so. */
typedef void dk_delivery_listener(void *context, uint64_t ticket, const char *failure);

typedef struct {
  char *topic_name;
  char *given_brokers;
  int replicas;
  /* Shared to use the consumer, but not by the thread that reads and renews it. */
  pthread_rwlock_t consuming;
  rd_kafka_t *consumer; /* also makes administrative calls */
  rd_kafka_topic_t *reading;
  rd_kafka_queue_t *arrivals;
  /* Held to use the producer, but not by the thread that polls and renews it. */
  pthread_mutex_t sending;
  rd_kafka_t *producer;
  dk_delivery_listener *listener;
  void *context;
  _Atomic int64_t stored_offset; /* of the last record sent that the brokers have stored */
  pthread_mutex_t mutex;         /* guards the rest */
  char last_complaint[400];
  rd_kafka_conf_t *configuration;
} dk_kafka;

/* Does not wait for the brokers. Close it even if this fails. It must not be moved. */
dk_status dk_kafka_open(dk_kafka *kafka, const dk_kafka_settings *settings,
                        dk_delivery_listener *listener, void *context, dk_error *error);
void dk_kafka_close(dk_kafka *kafka);

/* Fails with DK_UNAVAILABLE, adding what librdkafka last complained of. */
dk_status dk_kafka_unavailable(dk_kafka *kafka, const char *cause, dk_error *error);

/* Queues a record, and takes the buffer's memory. The listener hears of it within seconds. */
dk_status dk_kafka_send(dk_kafka *kafka, dk_buffer *record, uint64_t ticket, dk_error *error);
/* Calls the listener, from one thread. Fails once nothing more can be sent. */
dk_status dk_kafka_poll(dk_kafka *kafka, int64_t micros, dk_error *error);

/* For later connections, since the brokers in the settings may be gone or cut off by then. */
dk_status dk_kafka_remember_brokers(dk_kafka *kafka, const rd_kafka_metadata_t *metadata,
                                    dk_error *error);
/* librdkafka asks the broker that it last used who leads, so a reader never leaves a leader that
 * was replaced unawares. A new one asks a broker at random. Not while reading. */
dk_status dk_kafka_renew_consumer(dk_kafka *kafka, dk_error *error);

dk_status dk_kafka_start_reading(dk_kafka *kafka, int64_t offset, dk_error *error);
void dk_kafka_stop_reading(dk_kafka *kafka);
/* `*message` is NULL if none comes in time. Free it with rd_kafka_message_destroy. */
dk_status dk_kafka_read(dk_kafka *kafka, int64_t micros, rd_kafka_message_t **message,
                        dk_error *error);
/* The end of the log as of the last read, or less than 0. */
int64_t dk_kafka_known_end(dk_kafka *kafka);
