/* Making, checking and trimming a group's topic. Each call waits a few seconds at most, and fails
 * with DK_UNAVAILABLE if the brokers do not answer. */
#pragma once

#include "service/cluster/kafka.h"

typedef struct {
  bool exists;
  int64_t first_offset;
  int64_t end_offset;
} dk_topic_extent;

/* Refuses, with DK_INVALID, a topic that could lose or reorder a record. */
dk_status dk_topic_inspect(dk_kafka *kafka, dk_topic_extent *extent, dk_error *error);
/* It is no error if another node has just made it. */
dk_status dk_topic_create(dk_kafka *kafka, dk_error *error);
/* Deletes the records before that offset. */
dk_status dk_topic_trim(dk_kafka *kafka, int64_t offset, dk_error *error);
