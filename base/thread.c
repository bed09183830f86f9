#include "base/thread.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

void dk_rwlock_init(pthread_rwlock_t *lock) {
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
  pthread_rwlock_init(lock, &attributes);
  pthread_rwlockattr_destroy(&attributes);
}

void dk_condition_init(pthread_cond_t *condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(condition, &attributes);
  pthread_condattr_destroy(&attributes);
}

bool dk_condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                             int64_t steady_deadline) {
  const struct timespec deadline = dk_timespec(steady_deadline);
  return pthread_cond_timedwait(condition, mutex, &deadline) == 0;
}

pthread_t dk_thread_start(const char *name, void *(*run)(void *), void *argument) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigdelset(&all, SIGBUS); /* the thread's own fault: if blocked, it would skip any handler */
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  const int failure = pthread_create(&thread, nullptr, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (failure != 0) {
    fprintf(stderr, "dimkey: cannot start the %s thread: %s\n", name, strerror(failure));
    abort();
  }
  pthread_setname_np(thread, name);
  return thread;
}
