/* Creates the keys that lookups missed.
 *
 * The payload is a list of groups: the number of a request, a dimension, and its missed keys in
 * order of first sight, then perhaps the entry that each would start with. Requests are applied in
 * order, each whole or not at all, up to the first that is refused. For each group applied, the
 * answer has the counter's last id before it, and the ids; then comes the refusal, if there is one.
 */
#include "base/sort.h"
#include "keystore/dimension/blocks.h"
#include "keystore/dimension/keying.h"
#include "keystore/dimension/members.h"

typedef struct {
  size_t request;
  dk_entry *dimension;
  size_t count;
  dk_bytes *keys;
  dk_bytes *seeds; /* or NULL */
  int64_t *ids;
  int64_t earlier_last_id; /* the counter's, before this mutation */
} group;

/* Keys that were missed, and had an id by now: another caller came first. */
static uint64_t count_races(const group *keys) {
  DK_AUTO_BUFFER lost = {};
  for (size_t i = 0; i < keys->count; i++) {
    if (keys->ids[i] <= keys->earlier_last_id) {
      DK_BUFFER_PUSH(&lost, dk_sort_item)->key = (uint64_t)keys->ids[i];
    }
  }
  dk_sort_item *ids = DK_BUFFER_ITEMS(&lost, dk_sort_item);
  const size_t count = DK_BUFFER_COUNT(&lost, dk_sort_item);
  if (count > 1) {
    dk_sort(ids, count);
  }
  uint64_t distinct = 0;
  for (size_t i = 0; i < count; i++) {
    distinct += i == 0 || ids[i].key != ids[i - 1].key;
  }
  return distinct;
}

static dk_bytes *read_seeds(dk_mutation *mutation, size_t count) {
  if (dk_read_byte(&mutation->payload) == 0) {
    return nullptr;
  }
  dk_bytes *seeds = dk_arena_take(mutation->arena, count * sizeof *seeds);
  for (size_t i = 0; i < count; i++) {
    seeds[i] = dk_read_sized(&mutation->payload);
  }
  return seeds;
}

/* Reads a group, and checks its keys again against those that the index does not hold. */
static dk_status read_group(dk_mutation *mutation, group *keys) {
  dk_reader *payload = &mutation->payload;
  keys->request = dk_read_varint(payload);
  const uint32_t number = (uint32_t)dk_read_varint(payload);
  keys->count = dk_read_count(payload);
  keys->keys = dk_arena_take(mutation->arena, keys->count * sizeof *keys->keys);
  keys->ids = dk_arena_take(mutation->arena, keys->count * sizeof *keys->ids);
  for (size_t i = 0; i < keys->count; i++) {
    keys->keys[i] = dk_read_sized(payload);
    if (keys->keys[i].size > DK_KEY_MAX_BYTES * 4) {
      dk_reader_fail(payload);
    }
  }
  keys->seeds = read_seeds(mutation, keys->count);
  DK_TRY(payload->failed ? dk_mutation_check_payload(mutation) : DK_OK);
  DK_TRY(dk_catalog_resolve(mutation, number, &dk_dimension_kind, &keys->dimension));
  keys->earlier_last_id = keys->dimension->counter.pending.last_id;
  if (dk_members_find_unindexed(mutation->keystore, keys->dimension, keys->keys, keys->count,
                                keys->ids, mutation->error) != DK_OK) {
    return dk_dimension_blame(keys->dimension->name, mutation->error);
  }
  return DK_OK;
}

/* Exactly: a key may come twice, or have been created by an earlier request. */
static uint64_t count_new_keys(const group *keys, dk_arena *arena) {
  int64_t *ids = DK_ARENA_NEW(arena, int64_t, keys->count);
  dk_index_find(dk_members_of(keys->dimension)->index, keys->keys, keys->count, DK_VIEW_PENDING,
                ids);
  for (size_t i = 0; i < keys->count; i++) {
    ids[i] = ids[i] >= DK_LOWEST_ID ? ids[i] : keys->ids[i];
  }
  DK_AUTO_INDEX *distinct = dk_index_new(keys->count, nullptr);
  int64_t count = 0;
  dk_index_assign(distinct, keys->keys, keys->count, &count, ids);
  return (uint64_t)count;
}

static dk_status check_room(dk_mutation *mutation, const group *keys) {
  if (dk_counter_check_issue(mutation, keys->dimension, keys->count) == DK_OK) {
    return DK_OK;
  }
  return dk_counter_check_issue(mutation, keys->dimension, count_new_keys(keys, mutation->arena));
}

/* Ids rise with the rows, so a row created its key exactly if its id is the next one. */
static bool is_first_sight(int64_t id, int64_t *last_id) {
  const bool first = id > *last_id;
  *last_id = first ? id : *last_id;
  return first;
}

static void put_seeds(dk_mutation *mutation, const group *keys, int64_t last_id) {
  dk_page_entry *seeds = dk_arena_take(mutation->arena, keys->count * sizeof *seeds);
  size_t count = 0;
  for (size_t i = 0; i < keys->count; i++) {
    if (is_first_sight(keys->ids[i], &last_id) && keys->seeds[i].size > 0) {
      seeds[count++] = (dk_page_entry){keys->ids[i], keys->seeds[i]};
    }
  }
  dk_facts_put_seeds(mutation, keys->dimension, seeds, count);
}

static void create_keys(dk_mutation *mutation, const group *keys) {
  dk_members *members = dk_members_of(keys->dimension);
  dk_counter_value *counter = &keys->dimension->counter.pending;
  int64_t last_id = counter->last_id;
  dk_buffer_put_signed(mutation->answer, last_id);
  dk_index_assign(members->index, keys->keys, keys->count, &counter->last_id, keys->ids);
  members->races += count_races(keys);
  dk_buffer_put(mutation->answer, dk_bytes_of(keys->ids, keys->count * sizeof *keys->ids));
  const uint64_t created = (uint64_t)counter->last_id - (uint64_t)last_id;
  if (created == 0) {
    return;
  }
  if (keys->seeds != nullptr) {
    put_seeds(mutation, keys, last_id);
  }
  dk_block_writer writer = {&mutation->transaction.batch, keys->dimension->number};
  for (size_t i = 0; i < keys->count; i++) {
    if (is_first_sight(keys->ids[i], &last_id)) {
      dk_block_writer_add(&writer, &(dk_slot){last_id, DK_SLOT_MEMBER, keys->keys[i]});
      counter->key_bytes += keys->keys[i].size;
    }
  }
  dk_block_writer_finish(&writer);
  counter->members += created;
  counter->slots += created;
  counter->revision += created;
  dk_members_commit(mutation, keys->dimension);
}

static dk_status apply_request(dk_mutation *mutation, const group *first, const group *end) {
  for (const group *keys = first; keys < end; keys++) {
    DK_TRY(check_room(mutation, keys));
  }
  for (const group *keys = first; keys < end; keys++) {
    dk_buffer_put_byte(mutation->answer, DK_OK);
    create_keys(mutation, keys);
  }
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  DK_AUTO_BUFFER groups = {};
  while (mutation->payload.rest.size > 0) {
    DK_TRY(read_group(mutation, DK_BUFFER_PUSH(&groups, group)));
  }
  const group *all = DK_BUFFER_ITEMS(&groups, group);
  const size_t count = DK_BUFFER_COUNT(&groups, group);
  for (size_t first = 0, end = 1; first < count; first = end++) {
    while (end < count && all[end].request == all[first].request) {
      end++;
    }
    if (apply_request(mutation, all + first, all + end) != DK_OK) {
      dk_buffer_put_byte(mutation->answer, (uint8_t)mutation->error->status);
      dk_buffer_put(mutation->answer, dk_bytes_of_string(mutation->error->message));
      break;
    }
  }
  return DK_OK;
}

const dk_mutation_type dk_assign_mutation = {.name = "assign", .apply = apply};

/* The batches of one request that missed keys of one dimension. */
typedef struct {
  size_t request;
  size_t batch_count;
  dk_key_batch **batches;
} missed;

static void collect_misses(dk_key_request *request, size_t number, dk_arena *arena,
                           dk_buffer *groups) {
  const size_t first = DK_BUFFER_COUNT(groups, missed);
  for (dk_key_batch *batch = request->batches; batch < request->batches + request->batch_count;
       batch++) {
    if (batch->missing == 0) {
      continue;
    }
    size_t place = first;
    while (place < DK_BUFFER_COUNT(groups, missed) &&
           DK_BUFFER_ITEMS(groups, missed)[place].batches[0]->dimension != batch->dimension) {
      place++;
    }
    if (place == DK_BUFFER_COUNT(groups, missed)) {
      *DK_BUFFER_PUSH(groups, missed) =
          (missed){number, 0, DK_ARENA_NEW(arena, dk_key_batch *, request->batch_count)};
    }
    missed *misses = &DK_BUFFER_ITEMS(groups, missed)[place];
    misses->batches[misses->batch_count++] = batch;
  }
}

static const dk_bytes *seeds_of(const dk_key_batch *batch) {
  return batch->facts != nullptr ? batch->facts->seeds : nullptr;
}

static void encode_seeds(const missed *misses, size_t rows, dk_buffer *payload) {
  bool has_seeds = false;
  for (size_t i = 0; i < misses->batch_count; i++) {
    has_seeds |= seeds_of(misses->batches[i]) != nullptr;
  }
  dk_buffer_put_byte(payload, has_seeds);
  for (size_t row = 0; has_seeds && row < rows; row++) {
    for (size_t i = 0; i < misses->batch_count; i++) {
      const dk_bytes *seeds = seeds_of(misses->batches[i]);
      if (dk_batch_misses(misses->batches[i], row)) {
        dk_buffer_put_sized(payload, seeds != nullptr ? seeds[row] : (dk_bytes){});
      }
    }
  }
}

static void encode_group(const missed *misses, size_t rows, dk_buffer *payload) {
  size_t count = 0;
  for (size_t i = 0; i < misses->batch_count; i++) {
    count += misses->batches[i]->missing;
  }
  dk_buffer_put_varint(payload, misses->request);
  dk_buffer_put_varint(payload, misses->batches[0]->dimension->number);
  dk_buffer_put_varint(payload, count);
  for (size_t row = 0; row < rows; row++) {
    for (size_t i = 0; i < misses->batch_count; i++) {
      if (dk_batch_misses(misses->batches[i], row)) {
        dk_buffer_put_sized(payload, misses->batches[i]->keys[row]);
      }
    }
  }
  encode_seeds(misses, rows, payload);
}

static dk_status read_answer(const missed *misses, size_t rows, dk_reader *answer,
                             dk_error *error) {
  const dk_status status = (dk_status)dk_read_byte(answer);
  if (status != DK_OK) {
    return dk_fail(error, status, "%.*s", (int)answer->rest.size, (const char *)answer->rest.data);
  }
  int64_t last_id = dk_read_signed(answer);
  for (size_t row = 0; row < rows; row++) {
    for (size_t i = 0; i < misses->batch_count; i++) {
      dk_key_batch *batch = misses->batches[i];
      if (dk_batch_misses(batch, row)) {
        dk_read_into(answer, &batch->ids[row], sizeof *batch->ids);
        const bool created = is_first_sight(batch->ids[row], &last_id);
        batch->created += created;
        batch->found += !created;
        batch->missing--;
      }
    }
  }
  DK_ASSERT(!answer->failed);
  return DK_OK;
}

dk_status dk_keying_create(dk_keystore *keystore, dk_key_request *requests, size_t count,
                           size_t *completed, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  DK_AUTO_BUFFER groups = {};
  for (size_t i = 0; i < count; i++) {
    collect_misses(&requests[i], i, &arena, &groups);
  }
  const missed *all = DK_BUFFER_ITEMS(&groups, missed);
  const size_t group_count = DK_BUFFER_COUNT(&groups, missed);
  DK_AUTO_BUFFER payload = {};
  for (size_t i = 0; i < group_count; i++) {
    encode_group(&all[i], requests[all[i].request].rows, &payload);
  }
  DK_AUTO_BUFFER answer = {};
  if (group_count > 0) {
    *completed = all[0].request;
    DK_TRY(dk_mutation_submit(keystore, &dk_assign_mutation, dk_buffer_bytes(&payload),
                              DK_NO_REQUEST_ID, &answer, error));
  }
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  for (size_t i = 0; i < group_count; i++) {
    *completed = all[i].request;
    DK_TRY(read_answer(&all[i], requests[all[i].request].rows, &reader, error));
  }
  *completed = count;
  return DK_OK;
}
