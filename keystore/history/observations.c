#include "keystore/history/observations.h"

/* The bits of a record's first byte. */
enum {
  DELETED = 1,
  OTHER_NAMES = 2,
  HAS_END = 4,
  REPEATS = 8
};

/* As a step, and as a record's time: back to the broad load before. */
constexpr int64_t TO_BROAD_LOAD = DK_BEGINNING;

dk_observation_reader dk_observations_of(dk_bytes entry, const dk_load_times *times) {
  dk_observation_reader observations = {.reader = dk_reader_of(entry), times};
  observations.last_end = entry.size > 0 ? dk_instant_read(&observations.reader, 0) : DK_BEGINNING;
  return observations;
}

static bool take_step(dk_observation_reader *observations) {
  int64_t *time = &observations->current.time;
  *time = observations->step == TO_BROAD_LOAD
              ? dk_broad_load_before(observations->times, *time)
              : (int64_t)((uint64_t)*time + (uint64_t)observations->step);
  if (!dk_timestamp_in_range(*time)) {
    dk_reader_fail(&observations->reader);
    observations->repeats = 0;
  }
  return !observations->reader.failed;
}

bool dk_observations_next(dk_observation_reader *observations) {
  dk_observation *current = &observations->current;
  dk_reader *reader = &observations->reader;
  if (observations->repeats > 0) {
    observations->repeats--;
    return take_step(observations);
  }
  if (reader->rest.size == 0) {
    return false;
  }
  const uint8_t head = dk_read_byte(reader);
  const int64_t time = dk_instant_read(reader, current->time);
  observations->step =
      time == TO_BROAD_LOAD ? time : (int64_t)((uint64_t)time - (uint64_t)current->time);
  if (!take_step(observations)) {
    return false;
  }
  current->deleted = head & DELETED;
  if (head & OTHER_NAMES) {
    current->names = dk_set_read(reader);
  }
  current->end = head & HAS_END ? dk_instant_read(reader, current->time) : DK_UNSTATED;
  observations->repeats = head & REPEATS ? dk_read_varint(reader) : 0;
  return !reader->failed;
}

dk_observation_writer dk_observations_begin(dk_buffer *out, const dk_load_times *times,
                                            int64_t last_end) {
  dk_instant_put(out, last_end, 0);
  return (dk_observation_writer){out, times};
}

static void end_record(dk_observation_writer *writer) {
  if (writer->repeats > 0) {
    writer->out->data[writer->head_at] |= REPEATS;
    dk_buffer_put_varint(writer->out, writer->repeats);
    writer->repeats = 0;
  }
}

void dk_observations_add(dk_observation_writer *writer, const dk_observation *observation) {
  const dk_observation *last = &writer->last;
  const bool is_broad =
      writer->head_at > 0 && observation->time == dk_broad_load_before(writer->times, last->time);
  const int64_t step = is_broad ? TO_BROAD_LOAD : observation->time - last->time;
  const bool same_names = dk_set_equal(&observation->names, &last->names);
  if (writer->head_at > 0 && step == writer->step && same_names &&
      observation->deleted == last->deleted && observation->end == last->end &&
      !dk_instant_is_finite(observation->end)) {
    writer->repeats++;
    writer->last.time = observation->time;
    return;
  }
  end_record(writer);
  writer->head_at = writer->out->size;
  dk_buffer_put_byte(writer->out, (observation->deleted ? DELETED : 0) |
                                      (same_names ? 0 : OTHER_NAMES) |
                                      (observation->end == DK_UNSTATED ? 0 : HAS_END));
  dk_instant_put(writer->out, is_broad ? TO_BROAD_LOAD : observation->time, last->time);
  if (!same_names) {
    dk_set_put(writer->out, &observation->names);
  }
  if (observation->end != DK_UNSTATED) {
    dk_instant_put(writer->out, observation->end, observation->time);
  }
  writer->step = step;
  writer->last = *observation;
}

void dk_observations_finish(dk_observation_writer *writer, dk_observation_reader *rest) {
  /* A series may have been stored by its interval before its times were listed. */
  while (rest->repeats > 0 && rest->step != writer->step && dk_observations_next(rest)) {
    dk_observations_add(writer, &rest->current);
  }
  writer->repeats += rest->repeats;
  end_record(writer);
  dk_buffer_put(writer->out, rest->reader.rest);
}
