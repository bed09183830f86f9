#include "ops/command/maintenance/problems.h"

#include "ops/command/progress.h"
#include "ops/command/report.h"

#include <stdio.h>

void dk_report_findings(const char *verb, const dk_findings *findings) {
  dk_progress_clear();
  json_t *problems = json_array();
  for (const char *each = nullptr; (each = dk_findings_next(findings, each)) != nullptr;) {
    json_array_append_new(problems, json_string(each));
    if (!dk_wants_json) {
      puts(each);
    }
  }
  if (dk_wants_json) {
    dk_report_json(json_pack("{sO sI sI sI}", "problems", problems, "entries",
                             (json_int_t)findings->entries, "records",
                             (json_int_t)findings->records, "keys", (json_int_t)findings->keys));
  }
  json_decref(problems);
  fflush(stdout);
  dk_report_summary(
      "%s: entries %s, keys %s, records %s, problems %s", verb,
      dk_grouped((int64_t)findings->entries).text, dk_grouped((int64_t)findings->keys).text,
      dk_grouped((int64_t)findings->records).text, dk_grouped((int64_t)findings->problems).text);
}
