/* Locks that are held to the end of a scope, timed waits, and named threads. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"

#include <pthread.h>

#define DK_JOIN_TOKENS(a, b) a##b
#define DK_GUARD_NAME(line) DK_JOIN_TOKENS(guard_, line)
#define DK_GUARD(release) DK_CLEANUP(release) __attribute__((unused)) DK_GUARD_NAME(__LINE__)

#define DK_LOCK(mutex) pthread_mutex_t *DK_GUARD(dk_mutex_release) = dk_mutex_acquire(mutex)
#define DK_READ_LOCK(lock) pthread_rwlock_t *DK_GUARD(dk_rwlock_release) = dk_rwlock_share(lock)
#define DK_WRITE_LOCK(lock) pthread_rwlock_t *DK_GUARD(dk_rwlock_release) = dk_rwlock_own(lock)

static inline pthread_mutex_t *dk_mutex_acquire(pthread_mutex_t *mutex) {
  pthread_mutex_lock(mutex);
  return mutex;
}

static inline void dk_mutex_release(pthread_mutex_t **mutex) {
  pthread_mutex_unlock(*mutex);
}

static inline pthread_rwlock_t *dk_rwlock_share(pthread_rwlock_t *lock) {
  pthread_rwlock_rdlock(lock);
  return lock;
}

static inline pthread_rwlock_t *dk_rwlock_own(pthread_rwlock_t *lock) {
  pthread_rwlock_wrlock(lock);
  return lock;
}

static inline void dk_rwlock_release(pthread_rwlock_t **lock) {
  pthread_rwlock_unlock(*lock);
}

/* A lock whose writers go first. So a thread must never take it twice for reading. */
void dk_rwlock_init(pthread_rwlock_t *lock);

/* A condition for dk_condition_wait_until. */
void dk_condition_init(pthread_cond_t *condition);
/* Returns false once `steady_deadline` has passed. */
bool dk_condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                             int64_t steady_deadline);

/* The thread takes no signals. `name` has at most 15 characters. */
pthread_t dk_thread_start(const char *name, void *(*run)(void *), void *argument);
