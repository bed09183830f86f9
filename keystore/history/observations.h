/* When a member was observed, and which attributes were named then. The values are those of its
 * versions. Observations are stored newest first, so a load decodes only those that it affects,
 * and a series that is regular, or follows the broad loads, takes no room. docs/format.md gives the
 * encoding. */
#pragma once

#include "keystore/history/attribute_set.h"
#include "keystore/history/instant.h"
#include "keystore/history/load_times.h"

/* An end that the observation says nothing of. */
constexpr int64_t DK_UNSTATED = DK_BEGINNING;

typedef struct {
  int64_t time;
  int64_t end; /* after `time`; DK_FOREVER or DK_UNSTATED */
  bool deleted;
  dk_attribute_set names;
} dk_observation;

typedef struct {
  dk_observation current;
  int64_t last_end; /* no finite end is later; DK_BEGINNING if there has been none */
  dk_reader reader;
  const dk_load_times *times;
  int64_t step;
  uint64_t repeats;
} dk_observation_reader;

/* `entry` is empty for a member that has none. */
dk_observation_reader dk_observations_of(dk_bytes entry, const dk_load_times *times);
/* False after the oldest, and once `reader.failed`. */
bool dk_observations_next(dk_observation_reader *observations);

typedef struct {
  dk_buffer *out;
  const dk_load_times *times;
  dk_observation last;
  int64_t step;
  uint64_t repeats;
  size_t head_at; /* of the last record in `out`; 0 before the first */
} dk_observation_writer;

dk_observation_writer dk_observations_begin(dk_buffer *out, const dk_load_times *times,
                                            int64_t last_end);
/* Each is older than the one before. */
void dk_observations_add(dk_observation_writer *writer, const dk_observation *observation);
/* Goes on with all that `rest` has not read. If there is any, the last two that were added must be
 * the last two that it read. */
void dk_observations_finish(dk_observation_writer *writer, dk_observation_reader *rest);
