#include "keystore/budget.h"

#include "keystore/engine.h"

#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

void dk_budget_init(dk_budget *budget, size_t total_bytes) {
  budget->total_bytes = total_bytes;
  pthread_mutex_init(&budget->mutex, nullptr);
  dk_condition_init(&budget->released);
}

constexpr int CALL_SHARES = 4;

/* A call has a thread to itself, and claims for its message and for its input apart. */
static thread_local size_t held_for_message;
static thread_local size_t held_for_input;

static size_t share_of(const dk_budget *budget) {
  return budget->total_bytes / CALL_SHARES;
}

static dk_status refuse(const dk_budget *budget, size_t needed_bytes, dk_error *error) {
  const size_t needed_mib = needed_bytes / DK_MIB + 1;
  return dk_fail(error, DK_TOO_LARGE,
                 "the call needs %zu MiB, and calls may hold %zu MiB: send less, or raise --memory "
                 "to %zuM",
                 needed_mib, share_of(budget) / DK_MIB, CALL_SHARES * needed_mib);
}

/* `excused_bytes` of what is claimed are not counted against the share. */
static dk_status take(dk_budget *budget, size_t size, size_t excused_bytes, dk_error *error) {
  DK_LOCK(&budget->mutex);
  int64_t deadline = 0;
  while (budget->claimed_bytes - excused_bytes + size > share_of(budget)) {
    deadline = deadline == 0 ? dk_steady_micros() + DK_SECOND : deadline;
    if (!dk_condition_wait_until(&budget->released, &budget->mutex, deadline)) {
      return dk_fail(error, DK_UNAVAILABLE, "other calls hold all %zu MiB that --memory gives them",
                     share_of(budget) / DK_MIB);
    }
  }
  budget->claimed_bytes += size;
  return DK_OK;
}

static void give_back(dk_budget *budget, size_t size) {
  DK_LOCK(&budget->mutex);
  budget->claimed_bytes -= size;
  pthread_cond_broadcast(&budget->released);
}

/* A call's input does not keep its next message out: it is the input that is then refused. */
dk_status dk_keystore_claim_memory(dk_keystore *keystore, size_t size, dk_error *error) {
  dk_budget *budget = &keystore->budget;
  if (held_for_message + size > share_of(budget)) {
    return refuse(budget, held_for_message + size, error);
  }
  DK_TRY(take(budget, size, held_for_input, error));
  held_for_message += size;
  return DK_OK;
}

void dk_keystore_release_memory(dk_keystore *keystore, size_t size) {
  give_back(&keystore->budget, size);
  held_for_message -= size;
}

dk_status dk_claim_raise_or_count(dk_claim *claim, size_t bytes, dk_error *error) {
  dk_budget *budget = &claim->keystore->budget;
  const size_t more = bytes - DK_MIN(bytes, claim->bytes);
  const size_t needed = held_for_message + held_for_input + more;
  if (dk_claim_is_refused(claim) || (more > 0 && needed > share_of(budget))) {
    /* Under a larger budget, the dispatcher may count the same message twice as high. */
    claim->refused_bytes = DK_MAX(claim->refused_bytes, needed + held_for_message);
    dk_claim_release(claim);
  } else if (more > 0) {
    DK_TRY(take(budget, more, 0, error));
    claim->bytes += more;
    held_for_input += more;
  }
  return DK_OK;
}

dk_status dk_claim_check(const dk_claim *claim, dk_error *error) {
  return dk_claim_is_refused(claim) ? refuse(&claim->keystore->budget, claim->refused_bytes, error)
                                    : DK_OK;
}

dk_status dk_claim_raise(dk_claim *claim, size_t bytes, dk_error *error) {
  DK_TRY(dk_claim_raise_or_count(claim, bytes, error));
  return dk_claim_check(claim, error);
}

void dk_claim_release(dk_claim *claim) {
  give_back(&claim->keystore->budget, claim->bytes);
  held_for_input -= claim->bytes;
  claim->bytes = 0;
}

/* SIZE_MAX where the file is missing, or says "max". */
static size_t read_limit(const char *root, const char *group, const char *name) {
  DK_AUTO_FREE char *path = dk_format("%s%s/%s", root, group, name);
  char text[32] = "";
  FILE *file = fopen(path, "re");
  if (file != nullptr) {
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
  }
  const size_t limit = strtoull(text, nullptr, 10);
  return limit == 0 ? SIZE_MAX : limit;
}

/* The tightest limit of a group and its parents, in either version of cgroups. */
static size_t group_limit(char *group) {
  size_t limit = SIZE_MAX;
  for (;; group = dirname(group)) {
    const size_t unified = read_limit("/sys/fs/cgroup", group, "memory.max");
    const size_t legacy = read_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    limit = DK_MIN(limit, DK_MIN(unified, legacy));
    if (strlen(group) <= 1) {
      return limit;
    }
  }
}

static size_t cgroup_limit(void) {
  size_t limit = SIZE_MAX;
  FILE *groups = fopen("/proc/self/cgroup", "re");
  if (groups == nullptr) {
    return limit;
  }
  for (char line[4096]; fgets(line, sizeof line, groups) != nullptr;) {
    *strchrnul(line, '\n') = '\0';
    if (strstr(line, "::/") != nullptr || strstr(line, ":memory:/") != nullptr) {
      const size_t found = group_limit(strchr(line, '/'));
      limit = DK_MIN(limit, found);
    }
  }
  fclose(groups);
  return limit;
}

size_t dk_default_memory_bytes(void) {
  const size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  const size_t group = cgroup_limit();
  return DK_MIN(machine / 2, group / 4 * 3);
}
