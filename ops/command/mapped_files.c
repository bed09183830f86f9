#include "ops/command/mapped_files.h"

#include "base/log.h"
#include "keystore/store/files.h"
#include "keystore/store/folder.h"
#include "ops/command/progress.h"
#include "ops/files/output.h"

#include <libgen.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static dk_fault_report chosen_report;

/* The path of the file that is mapped there, or NULL. The caller frees it. */
static char *file_mapped_at(uintptr_t address) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (maps == nullptr) {
    return nullptr;
  }
  char *path = nullptr;
  DK_AUTO_FREE char *line = nullptr;
  for (size_t room = 0; path == nullptr && getline(&line, &room, maps) > 0;) {
    char *rest = nullptr;
    const uintptr_t start = strtoull(line, &rest, 16);
    const uintptr_t end = strtoull(rest + 1, &rest, 16);
    const char *name = strchr(rest, '/');
    if (address >= start && address < end && name != nullptr) {
      path = dk_format("%.*s", (int)strcspn(name, "\n"), name);
    }
  }
  fclose(maps);
  return path;
}

static const char *way_out(const char *path) {
  if (strstr(path, DK_TABLE_SUFFIX) == nullptr) {
    return "check the disk, and start again";
  }
  DK_AUTO_FREE char *copy = dk_copy_string(path);
  if (strcmp(basename(dirname(copy)), DK_ROWS_FOLDER) == 0) {
    return "delete the store's " DK_ROWS_FOLDER " folder, which is then built again";
  }
  return DK_MAIN_DAMAGE_ADVICE;
}

/* The fault comes from this thread's own read of mapped bytes, which is never made under a lock of
 * malloc or of the log. So both may be used here. */
static void take_fault(int number, siginfo_t *fault, void *context) {
  (void)context;
  DK_AUTO_FREE char *path =
      fault->si_code == BUS_ADRERR ? file_mapped_at((uintptr_t)fault->si_addr) : nullptr;
  if (path == nullptr) {
    signal(number, SIG_DFL);
    raise(number);
    return;
  }
  static atomic_flag taken = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&taken)) {
    pause(); /* another thread is about to end the process */
  }
  DK_AUTO_FREE char *message =
      dk_format("%s cannot be read, since the disk failed or the file was cut short: %s", path,
                way_out(path));
  if (chosen_report == DK_REPORT_IN_LOG) {
    dk_log(DK_LOG_ERROR, "file_unreadable", "%s", message);
  } else {
    dk_progress_clear();
    dprintf(STDERR_FILENO, "dimkey: %s\n", message);
  }
  dk_output_remove_unfinished();
  _exit(EXIT_FAILURE);
}

void dk_mapped_files_watch(dk_fault_report report) {
  chosen_report = report;
  const struct sigaction action = {.sa_sigaction = take_fault, .sa_flags = SA_SIGINFO};
  sigaction(SIGBUS, &action, nullptr);
}
