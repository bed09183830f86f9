/* A hash index from keys to ids, in memory: about 15 bytes a key beside the key's own.
 *
 * One thread at a time may write, while any number read. Readers see an entry only once it has
 * been published, and until then what the key had before. They are held up only for the exchange
 * of a pointer. */
#pragma once

#include "keystore/counter.h"

/* The id of a key that is known to be gone, whatever older sources say. */
constexpr int64_t DK_UNBOUND_ID = DK_NO_ID + 1;

typedef struct dk_index dk_index;

#define DK_AUTO_INDEX DK_CLEANUP(dk_index_free_variable) dk_index

/* Keeps `*account`, unless NULL, up to date with the memory that it holds. */
dk_index *dk_index_new(size_t expected_keys, atomic_size_t *account);
/* Takes NULL. */
void dk_index_free(dk_index *index);

static inline void dk_index_free_variable(dk_index **index) {
  dk_index_free(*index);
}

size_t dk_index_bytes(const dk_index *index);
size_t dk_index_estimate_bytes(uint64_t keys, uint64_t key_bytes);

typedef enum {
  DK_VIEW_DURABLE, /* what was published */
  DK_VIEW_PENDING, /* everything, even what may never reach the disk */
} dk_view;

/* Gives each key its id, DK_UNBOUND_ID or DK_NO_ID; a key whose `data` is NULL is never found.
 * Returns how many got a real id. */
size_t dk_index_find(dk_index *index, const dk_bytes *keys, size_t count, dk_view view,
                     int64_t *ids);

/* For each key whose id is DK_NO_ID: takes the id after `*last_id`, looks again, and keeps that id
 * only if the key is still not there. So new ids rise with the rows. */
void dk_index_assign(dk_index *index, const dk_bytes *keys, size_t count, int64_t *last_id,
                     int64_t *ids);
/* Gives each key that id, whether it had one or not. */
void dk_index_put(dk_index *index, const dk_bytes *keys, const int64_t *ids, size_t count);

/* The writer's position. Any thread may later publish all that was written before it. */
uint64_t dk_index_position(const dk_index *index);
void dk_index_publish(dk_index *index, uint64_t position);
