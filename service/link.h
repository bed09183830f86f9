/* One call as a transport offers it to the dispatcher: headers, and messages in and out. All its
 * functions are called on the call's own thread, and may block. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct dk_link dk_link;

typedef struct {
  /* Waits for the next message and gives its size, or sets `ended` after the last. */
  dk_status (*await)(dk_link *link, size_t *size, bool *ended, dk_error *error);
  /* The awaited message, in one piece. It lasts until the next `await`, or the arena's reset. */
  dk_bytes (*take)(dk_link *link, dk_arena *arena);
  /* Packs and sends a protobuf-c message. Waits while the reader is slow. */
  dk_status (*send)(dk_link *link, const void *message, dk_error *error);
  /* Lets time pass, and fails as soon as the caller has gone or the server stops. */
  dk_status (*pause)(dk_link *link, int64_t micros, dk_error *error);
} dk_link_operations;

struct dk_link {
  const dk_link_operations *operations;
  /* The next four are NULL if absent. */
  const char *store_id;
  const char *authorization;
  const char *certificate_name; /* the common name of a verified client certificate */
  const char *peer;
  bool owner;      /* it could open the store's folder, and so has every right */
  bool uncounted;  /* the server's own call, which the metrics leave out */
  bool is_inside;  /* the call has entered the keystore, which cannot be reopened until it leaves */
  bool sends_last; /* the dispatcher sets it before a reply that only the status follows */
};
