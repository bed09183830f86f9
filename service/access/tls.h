/* The server's certificate, its key and the authority of its clients, as their files last held
 * them in a usable state. Threads may share it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct dk_tls dk_tls;

/* Paths or PEM text. */
typedef struct {
  const char *certificate;
  const char *key;
  const char *authority; /* NULL unless clients must show a certificate */
} dk_tls_parts;

typedef struct {
  dk_tls_parts pem;
  uint64_t generation;    /* from 1 */
  int64_t expiry_seconds; /* of the certificate, since 1970 */
} dk_tls_state;

/* The paths must outlive it. */
dk_status dk_tls_open(const dk_tls_parts *paths, dk_tls **tls, dk_error *error);
/* Takes NULL. */
void dk_tls_close(dk_tls *tls);

/* Reads the files again, and returns whether they have changed and were taken. If they cannot be
 * used, as in the middle of a renewal, it logs why and keeps what it has. One thread at a time. */
bool dk_tls_reload(dk_tls *tls);
/* A copy, in `arena`. */
dk_tls_state dk_tls_read(dk_tls *tls, dk_arena *arena);
