/* What docs/history.md promises, as a table of observations by key and tick that is read again from
 * the start for every question. It shares no code with the keystore. */
#pragma once

#include "tests/support/unit.h"

constexpr int DK_MODEL_KEYS = 40;
constexpr int DK_MODEL_TICKS = 16;
constexpr int DK_MODEL_ATTRIBUTES = 4;
constexpr int DK_MODEL_UNSTATED = 0; /* as an end */
constexpr int DK_MODEL_OPEN = DK_MODEL_TICKS;

typedef struct {
  int key;
  int tick;
  int end;
  bool deleted;
  int values[DK_MODEL_ATTRIBUTES]; /* 0 is NULL */
} dk_model_row;

typedef struct {
  unsigned names; /* a bit for each attribute */
  int tick;       /* of all rows, or -1 */
  bool has_ends;
  bool full;
  bool correct;
  size_t count;
  dk_model_row rows[DK_MODEL_KEYS]; /* at most one for a key and tick */
} dk_model_load;

typedef struct {
  bool exists;
  unsigned names;
  dk_model_row row;
} dk_model_cell;

/* Set `kept`, the attributes that keep history. */
typedef struct {
  unsigned kept;
  bool known[DK_MODEL_KEYS];
  bool full[DK_MODEL_TICKS];
  dk_model_cell cells[DK_MODEL_KEYS][DK_MODEL_TICKS];
} dk_model;

typedef struct {
  int from;
  int to;
  int values[DK_MODEL_ATTRIBUTES];
} dk_model_version;

/* Loads of one `world` never contradict each other; those of two often do. */
dk_model_load dk_model_make_load(uint64_t world, uint64_t *seed);

/* False, with nothing changed, if the load must be refused. */
bool dk_model_apply(dk_model *model, const dk_model_load *load);
void dk_model_erase(dk_model *model, int key);

/* Returns how many. */
size_t dk_model_versions(const dk_model *model, int key, dk_model_version versions[DK_MODEL_TICKS]);
bool dk_model_is_deleted(const dk_model *model, int key);
