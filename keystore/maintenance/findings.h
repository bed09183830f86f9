/* What a check or a repair has seen so far. */
#pragma once

#include "base/buffer.h"

/* More are counted, and not listed. */
constexpr int DK_FINDINGS_LISTED = 200;

typedef struct dk_findings dk_findings;

/* Set the first two fields, or neither. */
struct dk_findings {
  /* Called now and then. It may empty `text`, and its failure ends the work. */
  dk_status (*pulse)(dk_findings *findings, dk_error *error);
  void *context;
  dk_buffer text; /* a sentence for each problem, ending in NUL; they name no keys */
  uint64_t problems;
  uint64_t entries;
  uint64_t records;
  uint64_t keys;
  bool was_fenced; /* of a repair: the old store was a restored one or a copy, and not resumed */
  uint64_t steps;
  int64_t next_pulse_micros;
};

#define DK_AUTO_FINDINGS DK_CLEANUP(dk_findings_free) dk_findings

void dk_findings_add(dk_findings *findings, const char *format, ...) DK_PRINTF(2);
/* Lists `status` as a problem with `subject` if it is DK_DAMAGED, and passes on any other. */
dk_status dk_findings_catch(dk_findings *findings, const char *subject, dk_status status,
                            const dk_error *error);
/* The sentence after `previous`, or with NULL the first. NULL after the last. */
const char *dk_findings_next(const dk_findings *findings, const char *previous);

dk_status dk_findings_pulse_if_due(dk_findings *findings, dk_error *error);
/* For every turn of a long loop. */
static inline dk_status dk_findings_step(dk_findings *findings, dk_error *error) {
  return ++findings->steps % 4096 == 0 ? dk_findings_pulse_if_due(findings, error) : DK_OK;
}

void dk_findings_free(dk_findings *findings);
