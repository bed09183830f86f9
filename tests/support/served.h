/* A real `dimkey serve` on loopback, and short ways to call it through the C client. */
#pragma once

#include "base/column.h"
#include "tests/support/unit.h"

#include <dimkey.h>
#include <sys/types.h>

typedef struct {
  const char *data;           /* NULL for a new store */
  char address[64];           /* empty for a free port */
  const char *const *options; /* NULL, or a list that ends in NULL */
  pid_t process;
} dk_test_served;

/* Starts the server, or starts it again. It dies with this process. Main thread only. */
void dk_test_serve(dk_test_served *server);
/* With SIGKILL. */
void dk_test_kill(dk_test_served *server);
dk_client *dk_test_connect(const char *address);
/* Makes a dimension with one text part. */
void dk_test_create(dk_client *client, const char *dimension);

/* dk_client_assign or dk_client_lookup. */
typedef dk_status dk_test_keying(dk_client *client, const dk_keys *keys, size_t count,
                                 const dk_key_options *options, dk_result **result,
                                 dk_error *error);

/* Sends keys that are apart by spaces. Gives their ids likewise, with "-" for none, or the error's
 * message. The text holds until the thread's next call. */
const char *dk_test_call(dk_test_keying *call, dk_client *client, const char *dimension,
                         const char *keys);

/* Adds the key of that number, padded to `width` bytes. */
void dk_test_add_number(dk_column_builder *column, uint64_t number, int width);
