/* The report that `verify` and `repair` share. */
#pragma once

#include "keystore/maintenance/findings.h"

/* Prints the problems to stdout, a line each or as JSON, and a summary that starts with `verb`. */
void dk_report_findings(const char *verb, const dk_findings *findings);
