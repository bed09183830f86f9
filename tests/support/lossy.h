/* A client of a real server that loses replies: the server has acted, and the stream breaks. */
#pragma once

#include <dimkey.h>

typedef struct {
  size_t lose_next;   /* so many messages from now on */
  size_t lose_one_in; /* and others at random, unless 0 */
  uint64_t seed;
  size_t lost;
} dk_test_losses;

/* `losses` outlives the client, and only the client's one thread touches it. */
dk_client *dk_test_connect_lossy(const char *address, dk_test_losses *losses);
