#include "keystore/store/committer.h"

#include "base/log.h"
#include "base/thread.h"
#include "keystore/store/head.h"

typedef struct {
  alignas(max_align_t) dk_commit_hook *hook;
  size_t argument_bytes; /* which follow */
} hook_header;

struct dk_committer {
  pthread_mutex_t turn;
  dk_head head; /* the writer's */

  pthread_mutex_t mutex; /* guards the rest */
  pthread_cond_t written;
  dk_batch queued_batch;
  dk_buffer queued_hooks;
  uint64_t queued;
  uint64_t durable;
  bool writing;
  dk_error failure;
};

dk_status dk_committer_open(const dk_folder *folder, dk_db *db, dk_committer **committer_out,
                            dk_error *error) {
  dk_head head;
  DK_TRY(dk_head_open(&head, folder, db, error));
  dk_committer *committer = dk_allocate(1, sizeof *committer);
  pthread_mutex_init(&committer->turn, nullptr);
  pthread_mutex_init(&committer->mutex, nullptr);
  pthread_cond_init(&committer->written, nullptr);
  committer->head = head;
  committer->queued = committer->durable = head.commit;
  *committer_out = committer;
  return DK_OK;
}

void dk_committer_close(dk_committer *committer) {
  if (committer != nullptr) {
    dk_head_close(&committer->head);
    dk_batch_free(&committer->queued_batch);
    dk_buffer_free(&committer->queued_hooks);
    free(committer);
  }
}

static void run_hooks(const dk_buffer *hooks) {
  for (size_t position = 0; position < hooks->size;) {
    const hook_header *header = (const void *)(hooks->data + position);
    header->hook(header + 1);
    position += sizeof *header + header->argument_bytes;
  }
}

static void record_failure(dk_committer *committer, const dk_error *cause) {
  dk_log(DK_LOG_ERROR, "writes_stopped", "%s", cause->message);
  /* The store reopens itself, so a passing fault is worth a retry. */
  dk_error_set(&committer->failure, cause->status == DK_IO ? DK_UNAVAILABLE : cause->status,
               "writes have stopped until the store can be reopened: %s", cause->message);
}

/* Called with the mutex, which it drops while it writes. */
static void write_queued(dk_committer *committer) {
  DK_AUTO_BATCH batch = {};
  dk_batch_take(&batch, &committer->queued_batch);
  DK_AUTO_BUFFER hooks = committer->queued_hooks;
  committer->queued_hooks = (dk_buffer){};
  const uint64_t last = committer->queued;
  committer->writing = true;
  pthread_mutex_unlock(&committer->mutex);

  dk_error error;
  const dk_status status = dk_head_write(&committer->head, &batch, last, &error);
  if (status == DK_OK) {
    run_hooks(&hooks);
  }

  pthread_mutex_lock(&committer->mutex);
  committer->writing = false;
  if (status == DK_OK) {
    committer->durable = last;
  } else {
    record_failure(committer, &error);
  }
  pthread_cond_broadcast(&committer->written);
}

dk_status dk_committer_wait(dk_committer *committer, uint64_t commit, dk_error *error) {
  DK_LOCK(&committer->mutex);
  while (committer->durable < commit) {
    if (committer->failure.status != DK_OK) {
      *error = committer->failure;
      return error->status;
    }
    if (committer->writing) {
      pthread_cond_wait(&committer->written, &committer->mutex);
    } else {
      write_queued(committer);
    }
  }
  return DK_OK;
}

uint64_t dk_committer_durable(dk_committer *committer) {
  DK_LOCK(&committer->mutex);
  return committer->durable;
}

bool dk_committer_failed(dk_committer *committer) {
  DK_LOCK(&committer->mutex);
  return committer->failure.status != DK_OK;
}

bool dk_committer_is_busy(dk_committer *committer) {
  if (pthread_mutex_trylock(&committer->turn) != 0) {
    return true;
  }
  pthread_mutex_unlock(&committer->turn);
  DK_LOCK(&committer->mutex);
  return committer->writing;
}

dk_status dk_transaction_begin(dk_committer *committer, dk_transaction *transaction,
                               dk_error *error) {
  pthread_mutex_lock(&committer->turn);
  DK_LOCK(&committer->mutex);
  if (committer->failure.status != DK_OK) {
    pthread_mutex_unlock(&committer->turn);
    *error = committer->failure;
    return error->status;
  }
  *transaction = (dk_transaction){.committer = committer, .number = committer->queued + 1};
  return DK_OK;
}

dk_status dk_transaction_settle(dk_transaction *transaction, dk_error *error) {
  return dk_committer_wait(transaction->committer, transaction->number - 1, error);
}

void dk_transaction_on_commit(dk_transaction *transaction, dk_commit_hook *hook,
                              const void *argument, size_t size) {
  const size_t padded =
      (size + sizeof(hook_header) - 1) / sizeof(hook_header) * sizeof(hook_header);
  *DK_BUFFER_PUSH(&transaction->hooks, hook_header) = (hook_header){hook, padded};
  memcpy(dk_buffer_extend(&transaction->hooks, padded), argument, size);
}

static void enqueue(dk_transaction *transaction) {
  dk_committer *committer = transaction->committer;
  DK_LOCK(&committer->mutex);
  dk_batch_take(&committer->queued_batch, &transaction->batch);
  dk_buffer_put(&committer->queued_hooks, dk_buffer_bytes(&transaction->hooks));
  committer->queued = transaction->number;
}

dk_status dk_transaction_commit_step(dk_transaction *transaction, dk_error *error) {
  enqueue(transaction);
  transaction->hooks.size = 0;
  return dk_committer_wait(transaction->committer, transaction->number++, error);
}

uint64_t dk_transaction_end(dk_transaction *transaction, dk_transaction_ending ending) {
  const bool writes = ending != DK_END_DISCARD && transaction->batch.bytes > 0;
  const uint64_t commit = writes ? transaction->number : transaction->number - 1;
  if (writes) {
    enqueue(transaction);
  }
  if (ending == DK_END_ALONE) {
    dk_error error;
    const dk_status status = dk_committer_wait(transaction->committer, commit, &error);
    (void)status; /* the caller's own wait reports it */
  }
  pthread_mutex_unlock(&transaction->committer->turn);
  dk_batch_free(&transaction->batch);
  dk_buffer_free(&transaction->hooks);
  return commit;
}
