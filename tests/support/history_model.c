#include "tests/support/history_model.h"

constexpr int LAST_TICK = DK_MODEL_TICKS - 1;
constexpr unsigned ALL_NAMES = (1U << DK_MODEL_ATTRIBUTES) - 1;

static int below(uint64_t *seed, int bound) {
  return (int)dk_test_random_below(seed, (size_t)bound);
}

/* Values lean to the member's own, so that neighbours are often alike. */
static dk_model_row true_row(uint64_t world, int key, int tick, bool has_ends) {
  uint64_t seed = (world * DK_MODEL_KEYS + (uint64_t)key) * DK_MODEL_TICKS + (uint64_t)tick;
  dk_model_row row = {key, tick, .deleted = below(&seed, 12) == 0};
  for (size_t i = 0; i < DK_MODEL_ATTRIBUTES; i++) {
    row.values[i] = below(&seed, 4) == 0 ? below(&seed, 3) : key % 3;
  }
  const int end = below(&seed, 2) == 0 ? DK_MODEL_OPEN : tick + 1 + below(&seed, 6);
  row.end = has_ends ? DK_MIN(end, DK_MODEL_OPEN) : DK_MODEL_UNSTATED;
  return row;
}

static bool has_row(const dk_model_load *load, int key, int tick) {
  for (size_t i = 0; i < load->count; i++) {
    if (load->rows[i].key == key && load->rows[i].tick == tick) {
      return true;
    }
  }
  return false;
}

dk_model_load dk_model_make_load(uint64_t world, uint64_t *seed) {
  dk_model_load load = {.names = below(seed, 2) == 0 ? ALL_NAMES : (unsigned)below(seed, 16)};
  load.tick = below(seed, 2) == 0 ? below(seed, DK_MODEL_TICKS) : -1;
  load.has_ends = below(seed, 5) == 0;
  load.full = load.tick >= 0 && below(seed, 3) == 0;
  const int keys = load.tick >= 0 || below(seed, 2) == 0 ? DK_MODEL_KEYS : 4;
  const int tries = load.full ? 2 * DK_MODEL_KEYS : 1 + below(seed, 12);
  for (int i = 0; i < tries; i++) {
    const int key = below(seed, keys);
    const int tick = load.tick >= 0 ? load.tick : below(seed, DK_MODEL_TICKS);
    if (!has_row(&load, key, tick)) {
      load.rows[load.count++] = true_row(world, key, tick, load.has_ends);
    }
  }
  return load;
}

/* The latest cell up to `tick` that names the attribute, or NULL. */
static const dk_model_cell *naming(const dk_model *model, int key, int tick, size_t attribute) {
  for (; tick >= 0; tick--) {
    if (model->cells[key][tick].names >> attribute & 1) {
      return &model->cells[key][tick];
    }
  }
  return nullptr;
}

static bool is_finite(int end) {
  return end != DK_MODEL_UNSTATED && end != DK_MODEL_OPEN;
}

static bool contradicts(const dk_model *model, const dk_model_row *row, unsigned names) {
  const dk_model_cell *cell = &model->cells[row->key][row->tick];
  if (!cell->exists || row->deleted || cell->row.deleted) {
    return cell->exists && row->deleted != cell->row.deleted;
  }
  bool differs = is_finite(row->end) && is_finite(cell->row.end) && row->end != cell->row.end;
  for (size_t i = 0; i < DK_MODEL_ATTRIBUTES; i++) {
    const bool is_known = (model->kept >> i & 1) || naming(model, row->key, LAST_TICK, i) == cell;
    differs |=
        ((names & cell->names) >> i & 1) && is_known && row->values[i] != cell->row.values[i];
  }
  return differs;
}

static void put(dk_model *model, const dk_model_row *row, const dk_model_load *load) {
  dk_model_cell *cell = &model->cells[row->key][row->tick];
  model->known[row->key] = cell->exists = true;
  cell->row.deleted = row->deleted;
  if (row->deleted) {
    cell->names &= ~model->kept;
    cell->row.end = DK_MODEL_UNSTATED;
    return;
  }
  cell->names |= load->names;
  for (size_t i = 0; i < DK_MODEL_ATTRIBUTES; i++) {
    cell->row.values[i] = load->names >> i & 1 ? row->values[i] : cell->row.values[i];
  }
  if (is_finite(row->end) ||
      (row->end == DK_MODEL_OPEN && (load->correct || !is_finite(cell->row.end)))) {
    cell->row.end = row->end;
  }
}

bool dk_model_apply(dk_model *model, const dk_model_load *load) {
  for (size_t i = 0; i < load->count; i++) {
    if (!load->correct && contradicts(model, &load->rows[i], load->names)) {
      return false;
    }
  }
  for (size_t i = 0; i < load->count; i++) {
    put(model, &load->rows[i], load);
  }
  for (int key = 0; load->full && key < DK_MODEL_KEYS; key++) {
    model->full[load->tick] = true;
    if (load->correct && model->cells[key][load->tick].exists && !has_row(load, key, load->tick)) {
      put(model, &(dk_model_row){key, load->tick, .deleted = true}, load);
    }
  }
  return true;
}

void dk_model_erase(dk_model *model, int key) {
  model->known[key] = false;
  memset(model->cells[key], 0, sizeof model->cells[key]);
}

static bool is_live(const dk_model *model, int key, int at) {
  bool live = false;
  int end = DK_MODEL_OPEN;
  for (int tick = 0; tick <= at; tick++) {
    const dk_model_cell *cell = &model->cells[key][tick];
    if (tick == end || (cell->exists && cell->row.deleted)) {
      live = false;
      end = DK_MODEL_OPEN;
    }
    live = cell->exists ? !cell->row.deleted : live && !model->full[tick];
    end = cell->row.end != DK_MODEL_UNSTATED ? cell->row.end : end;
  }
  return live;
}

size_t dk_model_versions(const dk_model *model, int key,
                         dk_model_version versions[DK_MODEL_TICKS]) {
  size_t count = 0;
  for (int tick = 0; tick < DK_MODEL_TICKS; tick++) {
    if (!is_live(model, key, tick)) {
      continue;
    }
    dk_model_version version = {tick, tick + 1};
    for (size_t i = 0; i < DK_MODEL_ATTRIBUTES; i++) {
      const dk_model_cell *cell = naming(model, key, model->kept >> i & 1 ? tick : LAST_TICK, i);
      version.values[i] = cell == nullptr ? 0 : cell->row.values[i];
    }
    if (count > 0 && versions[count - 1].to == tick &&
        memcmp(versions[count - 1].values, version.values, sizeof version.values) == 0) {
      versions[count - 1].to++;
    } else {
      versions[count++] = version;
    }
  }
  return count;
}

bool dk_model_is_deleted(const dk_model *model, int key) {
  bool was_loaded = false;
  for (int tick = 0; tick < DK_MODEL_TICKS; tick++) {
    was_loaded |= model->cells[key][tick].exists;
  }
  return was_loaded && !is_live(model, key, LAST_TICK);
}
