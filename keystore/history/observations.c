#include "keystore/history/observations.h"

/* The bits of a record's first byte. */
enum {
  DELETED = 1,
  OTHER_NAMES = 2,
  HAS_END = 4,
  REPEATS = 8
};

dk_observation_reader dk_observations_of(dk_bytes entry) {
  dk_observation_reader observations = {.reader = dk_reader_of(entry)};
  observations.has_ends = entry.size > 0 && dk_read_byte(&observations.reader) != 0;
  return observations;
}

bool dk_observations_next(dk_observation_reader *observations) {
  dk_observation *current = &observations->current;
  dk_reader *reader = &observations->reader;
  if (observations->repeats > 0) {
    observations->repeats--;
    current->time = (int64_t)((uint64_t)current->time + (uint64_t)observations->step);
    return true;
  }
  if (reader->rest.size == 0) {
    return false;
  }
  const uint8_t head = dk_read_byte(reader);
  const int64_t time = dk_instant_read(reader, current->time);
  observations->step = (int64_t)((uint64_t)time - (uint64_t)current->time);
  current->time = time;
  current->deleted = head & DELETED;
  if (head & OTHER_NAMES) {
    current->names = dk_set_read(reader);
  }
  current->end = head & HAS_END ? dk_instant_read(reader, time) : DK_UNSTATED;
  observations->repeats = head & REPEATS ? dk_read_varint(reader) : 0;
  return !reader->failed;
}

dk_observation_writer dk_observations_begin(dk_buffer *out, bool has_ends) {
  dk_buffer_put_byte(out, has_ends);
  return (dk_observation_writer){.out = out};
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
  const int64_t step = observation->time - last->time;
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
  dk_instant_put(writer->out, observation->time, last->time);
  if (!same_names) {
    dk_set_put(writer->out, &observation->names);
  }
  if (observation->end != DK_UNSTATED) {
    dk_instant_put(writer->out, observation->end, observation->time);
  }
  writer->step = step;
  writer->last = *observation;
}

void dk_observations_finish(dk_observation_writer *writer, const dk_observation_reader *rest) {
  writer->repeats += rest->repeats;
  end_record(writer);
  dk_buffer_put(writer->out, rest->reader.rest);
}
