#include "keystore/table/plan.h"

#include "keystore/table/indexer.h"

/* A row that is sought costs about as much as this many that are read in order. */
constexpr int SEEK_COST = 10;
/* Below it, sizes on disk say little, and no plan is slow. */
constexpr size_t SMALL_TABLE_BYTES = 8 * DK_MIB;

/* Conditions on the leading fields of a key: points, and then perhaps wider spans. */
typedef struct {
  dk_bytes prefix; /* of every record key */
  const dk_packing *key;
  size_t depth;
  dk_spans spans[DK_KEY_MAX_PARTS];
} key_conditions;

static dk_bytes joined(dk_buffer *start, dk_bytes end, dk_arena *arena) {
  dk_buffer_put(start, end);
  const dk_bytes whole = dk_arena_copy(arena, dk_buffer_bytes(start));
  start->size -= end.size;
  return whole;
}

static dk_record_range range_of(const key_conditions *conditions, const dk_span *const *chosen,
                                dk_arena *arena) {
  dk_value points[DK_KEY_MAX_PARTS] = {};
  size_t count = 0;
  for (; count < conditions->depth && chosen[count]->point != nullptr; count++) {
    points[count] = *chosen[count]->point;
  }
  DK_AUTO_BUFFER start = {};
  dk_buffer_put(&start, conditions->prefix);
  if (count > 0) {
    dk_packing_put_key(conditions->key, points, count, &start);
  }
  if (count < conditions->depth) {
    const dk_bytes from = joined(&start, chosen[count]->from.bytes, arena);
    return (dk_record_range){from, joined(&start, chosen[count]->to.bytes, arena)};
  }
  const dk_bytes from = dk_arena_copy(arena, dk_buffer_bytes(&start));
  return (dk_record_range){from, dk_bytes_past(from, arena)};
}

static const char *describe(const key_conditions *conditions, const dk_span *const *chosen,
                            dk_arena *arena) {
  DK_AUTO_BUFFER text = {};
  for (size_t part = 0; part < conditions->depth; part++) {
    dk_span_describe(chosen[part], &conditions->key->fields[part], &text);
  }
  return text.size == 0 ? "all rows" : dk_arena_copy_string(arena, dk_buffer_string(&text));
}

static int compare_ranges(const void *a, const void *b) {
  return dk_bytes_compare(((const dk_record_range *)a)->from, ((const dk_record_range *)b)->from);
}

/* A range for each way to choose a span of every part. */
static dk_plan plan_of(const key_conditions *conditions, dk_arena *arena) {
  dk_plan plan = {.count = 1, .settled_parts = conditions->depth};
  for (size_t part = 0; part < conditions->depth; part++) {
    plan.count *= conditions->spans[part].count;
  }
  plan.ranges = DK_ARENA_NEW(arena, dk_record_range, plan.count);
  plan.descriptions = DK_ARENA_NEW(arena, const char *, DK_PLAN_DESCRIBED_RANGES);
  for (size_t i = 0; i < plan.count; i++) {
    const dk_span *chosen[DK_KEY_MAX_PARTS];
    for (size_t part = conditions->depth, rest = i; part-- > 0;) {
      chosen[part] = &conditions->spans[part].items[rest % conditions->spans[part].count];
      rest /= conditions->spans[part].count;
    }
    plan.ranges[i] = range_of(conditions, chosen, arena);
    if (i < DK_PLAN_DESCRIBED_RANGES) {
      plan.descriptions[i] = describe(conditions, chosen, arena);
    }
  }
  qsort(plan.ranges, plan.count, sizeof *plan.ranges, compare_ranges); /* for a delimited key */
  return plan;
}

static size_t longest_point(const dk_spans *spans) {
  size_t longest = 0;
  for (size_t i = 0; i < spans->count; i++) {
    longest = DK_MAX(longest, spans->items[i].from.bytes.size);
  }
  return longest;
}

static void find_conditions(key_conditions *conditions, const dk_filter *filters, size_t count,
                            dk_arena *arena) {
  const dk_packing *key = conditions->key;
  size_t ranges = 1;
  size_t range_bytes = 0;
  for (bool points = true; points && conditions->depth < key->count;) {
    const dk_spans spans = dk_spans_of(filters, count, key->columns[conditions->depth], arena);
    points = spans.all_points;
    ranges *= spans.count;
    range_bytes += longest_point(&spans);
    const bool too_many = conditions->depth > 0 &&
                          (ranges > DK_PLAN_MAX_RANGES || ranges * range_bytes > 16 * DK_MIB);
    if (too_many || !spans.narrow || (!points && key->encoding == DK_PACKING_DELIMITED)) {
      return;
    }
    conditions->spans[conditions->depth++] = spans;
  }
}

uint64_t dk_plan_bytes(const dk_plan *plan, dk_db *db) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < plan->count; i++) {
    bytes += dk_db_size_between(db, plan->ranges[i].from, plan->ranges[i].to);
  }
  return bytes;
}

/* What a plan costs, as a share of reading all the records with that prefix in order. */
static double cost_of(const dk_plan *plan, const key_conditions *conditions, bool small, dk_db *db,
                      dk_arena *arena) {
  if (conditions->depth == 0) {
    return 1;
  }
  const bool is_index = plan->index != nullptr;
  const uint64_t all =
      dk_db_size_between(db, conditions->prefix, dk_bytes_past(conditions->prefix, arena));
  if (small || all == 0) {
    return (conditions->spans[0].all_points ? 0.01 : 0.1) * (is_index ? 2 : 1);
  }
  return (double)dk_plan_bytes(plan, db) / (double)all * (is_index ? SEEK_COST : 1);
}

static dk_plan cheapest(const dk_relation *relation, const dk_filter *filters, size_t count,
                        const key_conditions *by_key, dk_db *db, dk_arena *arena) {
  const bool small = dk_db_size_between(db, by_key->prefix, dk_bytes_past(by_key->prefix, arena)) <
                     SMALL_TABLE_BYTES;
  dk_plan best = plan_of(by_key, arena);
  double best_cost = cost_of(&best, by_key, small, db, arena);
  for (size_t column = 0; column < relation->field_count; column++) {
    if (relation->table->indexes[column] != DK_INDEX_READY) {
      continue;
    }
    DK_AUTO_BUFFER prefix = {};
    dk_index_put_prefix(&prefix, relation->entry->number, column);
    const dk_packing key = {.count = 1, .columns = &column, .fields = &relation->fields[column]};
    key_conditions conditions = {dk_buffer_bytes(&prefix), &key};
    find_conditions(&conditions, filters, count, arena);
    dk_plan plan = plan_of(&conditions, arena);
    plan.index = key.fields;
    plan.settled_parts = 0;
    const double cost = cost_of(&plan, &conditions, small, db, arena);
    if (cost < best_cost) {
      best = plan;
      best_cost = cost;
    }
  }
  return best;
}

dk_plan dk_plan_make(const dk_relation *relation, const dk_filter *filters, size_t count,
                     bool use_indexes, dk_db *db, dk_arena *arena) {
  for (size_t field = 0; field < relation->field_count && count > 0; field++) {
    if (dk_spans_of(filters, count, field, arena).count == 0) {
      return (dk_plan){};
    }
  }
  const dk_record_key prefix = dk_record_of(DK_SPACE_CELL, relation->entry->number);
  key_conditions by_key = {dk_record_bytes(&prefix), &relation->key};
  find_conditions(&by_key, filters, count, arena);
  const bool has_index =
      relation->kind == DK_RELATION_MAPPED && dk_table_has_index(relation->table);
  return use_indexes && has_index ? cheapest(relation, filters, count, &by_key, db, arena)
                                  : plan_of(&by_key, arena);
}
