/* Which dimension each name meant when this client first got ids from it. */
#include "clients/c/client.h"

#include <search.h>
#include <stdio.h>
#include <strings.h>

typedef struct {
  const char *name; /* in the tree, it lies right after the struct */
  dk_uuid id;
} pin;

static int compare_pins(const void *a, const void *b) {
  return strcasecmp(((const pin *)a)->name, ((const pin *)b)->name);
}

static pin *find_pin(dk_client *client, const char *dimension) {
  pin **node = tfind(&(pin){.name = dimension}, &client->pins, compare_pins);
  return node != nullptr ? *node : nullptr;
}

dk_uuid dk_client_pinned(dk_client *client, const char *dimension) {
  DK_LOCK(&client->mutex);
  const pin *found = find_pin(client, dimension);
  return found != nullptr ? found->id : (dk_uuid){""};
}

dk_status dk_client_pin(dk_client *client, const char *dimension, const char *id, dk_error *error) {
  DK_LOCK(&client->mutex);
  const pin *found = find_pin(client, dimension);
  if (found == nullptr) {
    const size_t name_size = strlen(dimension) + 1;
    pin *made = dk_allocate(1, sizeof *made + name_size);
    made->name = memcpy(made + 1, dimension, name_size);
    snprintf(made->id.text, sizeof made->id.text, "%s", id);
    DK_ASSERT(tsearch(made, &client->pins, compare_pins) != nullptr);
  } else if (strcmp(found->id.text, id) != 0) {
    return dk_fail(error, DK_WRONG_IDENTITY,
                   "dimension %s was dropped and made again while this client was using it",
                   dimension);
  }
  return DK_OK;
}

void dk_client_unpin(dk_client *client, const char *dimension) {
  DK_LOCK(&client->mutex);
  pin *found = find_pin(client, dimension);
  if (found != nullptr) {
    tdelete(found, &client->pins, compare_pins);
    free(found);
  }
}
