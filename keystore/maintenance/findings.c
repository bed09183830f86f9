#include "keystore/maintenance/findings.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

void dk_findings_add(dk_findings *findings, const char *format, ...) {
  char sentence[1500] = "there are more problems, which are not listed";
  if (++findings->problems <= DK_FINDINGS_LISTED) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
  }
  if (findings->problems <= DK_FINDINGS_LISTED + 1) {
    dk_buffer_put(&findings->text, dk_bytes_of(sentence, strlen(sentence) + 1));
  }
}

dk_status dk_findings_catch(dk_findings *findings, const char *subject, dk_status status,
                            const dk_error *error) {
  if (status != DK_DAMAGED) {
    return status;
  }
  dk_findings_add(findings, "%s: %s", subject, error->message);
  return DK_OK;
}

const char *dk_findings_next(const dk_findings *findings, const char *previous) {
  const char *text = (const char *)findings->text.data;
  const size_t offset = previous == nullptr ? 0 : (size_t)(previous - text) + strlen(previous) + 1;
  return offset < findings->text.size ? text + offset : nullptr;
}

dk_status dk_findings_pulse_if_due(dk_findings *findings, dk_error *error) {
  if (findings->pulse == nullptr || dk_steady_micros() < findings->next_pulse_micros) {
    return DK_OK;
  }
  findings->next_pulse_micros = dk_steady_micros() + 200 * DK_MILLISECOND;
  return findings->pulse(findings, error);
}

void dk_findings_free(dk_findings *findings) {
  dk_buffer_free(&findings->text);
}
