/* The store maps its table files, so one that the disk can no longer read raises SIGBUS. The thread
 * that met it cannot go on. The engine installs no signal handlers, so the command does. */
#pragma once

typedef enum {
  DK_REPORT_ON_STDERR,
  DK_REPORT_IN_LOG,
} dk_fault_report;

/* From now on, such a fault names the file and the way out, and ends the process with 1. */
void dk_mapped_files_watch(dk_fault_report report);
