#include "ops/command/keys/preview.h"

#include "ops/command/file_options.h"
#include "ops/command/progress.h"
#include "ops/command/report.h"
#include "ops/command/upload.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
  dk_plan *plan;
  bool near_matches;
  Dimkey__V1__PreviewReply *reply;
} preview;

static dk_status read_limit(const dk_plan *plan, dk_invocation *invocation, const char *text,
                            int64_t *most) {
  char *name = dk_arena_copy_string(invocation->arena, text);
  char *equals = strchr(name, '=');
  int64_t limit = 0;
  DK_TRY(
      dk_option_integer(invocation, "--max-new", equals != nullptr ? equals + 1 : text, 0, &limit));
  if (equals != nullptr) {
    *equals = '\0';
  }
  bool is_used = false;
  for (size_t i = 0; i < plan->key_count; i++) {
    if (equals == nullptr || dk_name_equal(plan->keys[i].request.dimension, name)) {
      most[i] = limit;
      is_used = true;
    }
  }
  return is_used ? DK_OK
                 : dk_fail_usage(invocation, "--max-new names %s, which no --key uses",
                                 dk_quote(dk_bytes_of_string(name)).text);
}

dk_status dk_preview_read_limits(const dk_plan *plan, dk_invocation *invocation,
                                 const char *const *limits, int64_t **most) {
  *most = DK_ARENA_NEW(invocation->arena, int64_t, plan->key_count);
  for (size_t i = 0; i < plan->key_count; i++) {
    (*most)[i] = INT64_MAX;
  }
  /* A limit with a name outranks one without, wherever it stands. */
  for (int named = 0; named <= 1; named++) {
    for (size_t i = 0; i < dk_list_count(limits); i++) {
      if ((strchr(limits[i], '=') != nullptr) == named) {
        DK_TRY(read_limit(plan, invocation, limits[i], *most));
      }
    }
  }
  return DK_OK;
}

static const void *make_request(void *context, const dk_csv_block *block, bool is_first,
                                dk_arena *arena) {
  const preview *job = context;
  dk_plan *plan = job->plan;
  Dimkey__V1__PreviewRequest *request = DK_MESSAGE_NEW(arena, preview_request);
  request->keys =
      dk_keys_to_wire(dk_plan_keys(plan, block), plan->key_count, &plan->options, arena);
  if (is_first) {
    request->assumed = plan->missing;
    request->n_assumed = plan->missing_count;
    request->near_matches = job->near_matches;
  }
  return request;
}

static bool is_missing(const dk_plan *plan, const char *dimension) {
  for (size_t i = 0; i < plan->missing_count; i++) {
    if (dk_name_equal(plan->missing[i]->name, dimension)) {
      return true;
    }
  }
  return false;
}

static json_t *dimension_to_json(const dk_plan *plan, const Dimkey__V1__DimensionPreview *found) {
  json_t *samples = json_array();
  for (size_t i = 0; i < found->n_samples; i++) {
    json_array_append_new(samples, json_string(found->samples[i]));
  }
  json_t *matches = json_array();
  for (size_t i = 0; i < found->n_near_matches; i++) {
    const Dimkey__V1__NearMatch *match = found->near_matches[i];
    json_array_append_new(matches,
                          json_pack("{ss ss sI}", "new_key", match->new_key, "known_key",
                                    match->known_key, "known_id", (json_int_t)match->known_id));
  }
  return json_pack("{ss sb sI so sI so}", "dimension", found->dimension, "exists",
                   !is_missing(plan, found->dimension), "new_keys", (json_int_t)found->new_keys,
                   "samples", samples, "near_match_count", (json_int_t)found->near_match_count,
                   "near_matches", matches);
}

static void list_samples(const Dimkey__V1__DimensionPreview *found, size_t most, dk_buffer *out) {
  const size_t count = DK_MIN(found->n_samples, most);
  for (size_t i = 0; i < count; i++) {
    dk_buffer_printf(out, "%s%s", i == 0 ? ": " : ", ", found->samples[i]);
  }
  dk_buffer_printf(out, "%s", found->new_keys > count ? ", ..." : "");
}

static void print_dimension(const dk_plan *plan, const Dimkey__V1__DimensionPreview *found) {
  DK_AUTO_BUFFER samples = {};
  list_samples(found, SIZE_MAX, &samples);
  printf("%s%s: %s%s\n", found->dimension,
         is_missing(plan, found->dimension) ? " (a new dimension)" : "",
         dk_counted(found->new_keys, "new key").text, dk_buffer_string(&samples));
  if (found->near_match_count > 0) {
    printf("  like a known key but for case or leading zeros: %s\n",
           dk_grouped((int64_t)found->near_match_count).text);
  }
  for (size_t i = 0; i < found->n_near_matches; i++) {
    const Dimkey__V1__NearMatch *match = found->near_matches[i];
    printf("    %s is like %s (id %" PRId64 ")\n", match->new_key, match->known_key,
           match->known_id);
  }
}

static void report(const preview *job, uint64_t bad_rows) {
  const Dimkey__V1__PreviewReply *reply = job->reply;
  const uint64_t rows = reply->rows - reply->rejected_rows;
  const uint64_t rejected = reply->rejected_rows + bad_rows;
  dk_progress_clear();
  if (dk_wants_json) {
    json_t *dimensions = json_array();
    for (size_t i = 0; i < reply->n_dimensions; i++) {
      json_array_append_new(dimensions, dimension_to_json(job->plan, reply->dimensions[i]));
    }
    dk_report_json(json_pack("{sI sI so}", "rows", (json_int_t)rows, "rejected_rows",
                             (json_int_t)rejected, "dimensions", dimensions));
  }
  for (size_t i = 0; i < reply->n_dimensions && !dk_wants_json; i++) {
    print_dimension(job->plan, reply->dimensions[i]);
  }
  fflush(stdout);
  DK_AUTO_BUFFER skipped = {};
  dk_command_note_skipped(job->plan->file, rejected, &skipped);
  dk_report_summary("dry run, nothing written: %s%s", dk_counted(rows, "row").text,
                    dk_buffer_string(&skipped));
}

static dk_status check_limit(const dk_plan *plan, const Dimkey__V1__DimensionPreview *found,
                             const int64_t *most, dk_error *error) {
  for (size_t i = 0; i < plan->key_count; i++) {
    if (dk_name_equal(plan->keys[i].request.dimension, found->dimension) &&
        found->new_keys > (uint64_t)most[i]) {
      DK_AUTO_BUFFER samples = {};
      list_samples(found, 3, &samples);
      return dk_fail(error, DK_TOO_LARGE,
                     "nothing was created: --max-new allows dimension %s %s, and it would get %s%s",
                     found->dimension, dk_counted((uint64_t)most[i], "new key").text,
                     dk_grouped((int64_t)found->new_keys).text, dk_buffer_string(&samples));
    }
  }
  return DK_OK;
}

dk_status dk_preview_file(dk_plan *plan, dk_invocation *invocation, const int64_t *most,
                          bool is_dry_run) {
  preview job = {.plan = plan, .near_matches = is_dry_run};
  dk_upload upload = {plan->file, DK_PATIENT_RPC(keys, Preview), "checking", make_request, &job};
  DK_TRY(dk_upload_file(invocation, &upload, &job.reply));
  if (is_dry_run) {
    report(&job, upload.bad_rows);
  }
  for (size_t i = 0; i < job.reply->n_dimensions; i++) {
    DK_TRY(check_limit(plan, job.reply->dimensions[i], most, invocation->error));
  }
  return dk_csv_rewind(plan->file, invocation->error);
}
