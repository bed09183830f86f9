#include "ops/command/keys/keying.h"

#include "keystore/keystore.h"
#include "ops/command/file_options.h"
#include "ops/command/keys/fact_writer.h"
#include "ops/command/progress.h"
#include "ops/command/report.h"

#include <stdio.h>

/* A block takes up to 2 MiB, with its request and its result. */
constexpr size_t BUDGET_BYTES_PER_BLOCK = 10 * DK_MIB;
constexpr size_t RING_MIN_BLOCKS = 3;

typedef struct {
  dk_plan *plan;
  dk_pipeline_kind kind;
  dk_pipeline *pipeline;
  dk_fact_writer *writer;
  size_t most_in_flight;
  size_t in_flight;
  bool has_large_block; /* in flight */
  bool has_read_all;
  uint64_t rows; /* that have their ids */
  uint64_t rejected_rows;
  dk_ids *totals; /* the counts of each key */
} keying;

static dk_status submit_block(keying *job, dk_error *error) {
  dk_csv_block *block = nullptr;
  DK_TRY(dk_fact_writer_take(job->writer, &block, error));
  DK_TRY(dk_csv_read(job->plan->file, block, error));
  if (block->row_count > 0 && dk_pipeline_submit(job->pipeline, dk_plan_keys(job->plan, block),
                                                 job->plan->key_count, error) != DK_OK) {
    return dk_csv_blame_block(block, error);
  }
  job->has_read_all = block->is_last;
  job->has_large_block = dk_csv_block_is_large(block);
  job->in_flight++;
  return DK_OK;
}

static void add_counts(keying *job, const dk_result *result) {
  job->rows += result->rows - result->reject_count;
  for (size_t i = 0; i < result->count; i++) {
    job->totals[i].found += result->items[i].found;
    job->totals[i].created += result->items[i].created;
    job->totals[i].missing += result->items[i].missing;
    job->totals[i].null_keys += result->items[i].null_keys;
    job->totals[i].early += result->items[i].early;
    job->totals[i].after_end += result->items[i].after_end;
    job->totals[i].inferred += result->items[i].inferred;
  }
}

static dk_status receive_block(keying *job, dk_error *error) {
  const dk_csv_block *block = dk_fact_writer_oldest(job->writer);
  dk_result_part part = {.is_last = true};
  do {
    const dk_status status =
        block->row_count > 0 ? dk_pipeline_receive_part(job->pipeline, &part, error) : DK_OK;
    if (part.result != nullptr) {
      add_counts(job, part.result);
    }
    if (status != DK_OK) {
      dk_release(part.result);
      return dk_csv_blame_block(block, error);
    }
    dk_fact_writer_hand_over(job->writer, part);
    dk_command_show_reading("keying", job->plan->file, job->rows);
  } while (!part.is_last);
  job->in_flight--;
  return DK_OK;
}

static dk_status key_blocks(keying *job, dk_error *error) {
  dk_status reading = DK_OK;
  while (!job->has_read_all && reading == DK_OK) {
    reading = submit_block(job, error);
    while (job->in_flight == job->most_in_flight || (job->has_large_block && job->in_flight > 0)) {
      DK_TRY(receive_block(job, error));
    }
  }
  /* Even after a bad row, so that the error can say how far the keys went. */
  while (job->in_flight > 0) {
    DK_TRY(receive_block(job, error));
  }
  return reading;
}

static uint64_t count_in_range(const dk_ids *total) {
  return total->found + total->created - total->early - total->after_end - total->inferred;
}

static json_t *counts_to_json(const dk_planned_key *key, const dk_ids *total) {
  json_t *counts =
      json_pack("{ss ss sI sI sI sI}", "column", key->output, "dimension", key->request.dimension,
                "found", (json_int_t)total->found, "created", (json_int_t)total->created, "missing",
                (json_int_t)total->missing, "null_keys", (json_int_t)total->null_keys);
  if (key->is_timed) {
    json_object_update_new(
        counts, json_pack("{sI sI sI sI}", "in_range", (json_int_t)count_in_range(total), "early",
                          (json_int_t)total->early, "after_end", (json_int_t)total->after_end,
                          "inferred", (json_int_t)total->inferred));
  }
  return counts;
}

static void report_json(const keying *job) {
  json_t *keys = json_array();
  for (size_t i = 0; i < job->plan->key_count; i++) {
    json_array_append_new(keys, counts_to_json(&job->plan->keys[i], &job->totals[i]));
  }
  json_t *report = json_pack("{sI sI so}", "rows", (json_int_t)job->rows, "rejected_rows",
                             (json_int_t)job->rejected_rows, "keys", keys);
  dk_progress_clear();
  const bool has_file = dk_output_path != nullptr && strcmp(dk_output_path, "-") != 0;
  DK_AUTO_FREE char *text = json_dumps(report, 0);
  fprintf(has_file ? stdout : stderr, "%s\n", text);
  json_decref(report);
}

static void report_summary(const keying *job) {
  DK_AUTO_BUFFER line = {};
  dk_buffer_printf(&line, "%s", dk_counted(job->rows, "row").text);
  for (size_t i = 0; i < job->plan->key_count; i++) {
    const dk_ids *total = &job->totals[i];
    const bool creates = job->kind == DK_PIPELINE_ASSIGN;
    dk_buffer_printf(&line, "; %s: %s found, %s %s", job->plan->keys[i].output,
                     dk_grouped((int64_t)total->found).text,
                     dk_grouped((int64_t)(creates ? total->created : total->missing)).text,
                     creates ? "new" : "missing");
    if (total->null_keys > 0) {
      dk_buffer_printf(&line, ", %s null", dk_grouped((int64_t)total->null_keys).text);
    }
    if (job->plan->keys[i].is_timed) {
      dk_buffer_printf(
          &line, " (%s in range, %s early, %s after the end, %s inferred)",
          dk_grouped((int64_t)count_in_range(total)).text, dk_grouped((int64_t)total->early).text,
          dk_grouped((int64_t)total->after_end).text, dk_grouped((int64_t)total->inferred).text);
    }
  }
  dk_command_note_skipped(job->plan->file, job->rejected_rows, &line);
  dk_report_summary("%s", dk_buffer_string(&line));
}

static dk_status size_ring(dk_invocation *invocation, size_t *blocks) {
  size_t budget = 0;
  DK_TRY(dk_global_memory(invocation, &budget));
  const size_t affordable =
      (budget > 0 ? budget : dk_default_memory_bytes()) / BUDGET_BYTES_PER_BLOCK;
  *blocks = DK_MAX(DK_MIN(affordable, DK_FACT_RING_MAX_BLOCKS), RING_MIN_BLOCKS);
  return DK_OK;
}

dk_status dk_key_file(dk_plan *plan, dk_invocation *invocation, dk_pipeline_kind kind) {
  dk_error *error = invocation->error;
  DK_AUTO_FACT_WRITER *writer = nullptr;
  size_t ring_blocks = 0;
  DK_TRY(size_ring(invocation, &ring_blocks));
  DK_TRY(dk_fact_writer_open(plan, ring_blocks, &writer, error));
  DK_TRY(dk_plan_create_missing(plan, invocation));
  dk_progress_yield_to(dk_output_path);
  keying job = {.plan = plan,
                .kind = kind,
                .pipeline = dk_pipeline_open(plan->client, kind, &plan->options),
                .writer = writer,
                /* They keep the store busy while it syncs; the rest are the writer's. */
                .most_in_flight = ring_blocks * 2 / 3,
                .totals = DK_ARENA_NEW(invocation->arena, dk_ids, plan->key_count)};
  dk_status status = key_blocks(&job, error);
  dk_pipeline_close(job.pipeline);
  if (status == DK_OK) {
    status = dk_fact_writer_commit(writer, &job.rejected_rows, error);
  }
  if (status == DK_OK) {
    (dk_wants_json ? report_json : report_summary)(&job);
  } else if (kind == DK_PIPELINE_ASSIGN && job.rows > 0) {
    dk_error_set(error, status, "%s. The keys of the first %s have ids, which a rerun gives again",
                 error->message, dk_counted(job.rows, "row").text);
  }
  return status;
}
