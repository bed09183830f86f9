/* `now` is the store's time, and is read once for all the requests of a call. */
#include "clients/c/rpc.h"

#include "dimkey/v1/catalog.pb-c.h"

#include <stdio.h>

static bool says_now(const char *at) {
  return at != nullptr && dk_name_equal(at, "now");
}

dk_status dk_client_now(dk_client *client, dk_time *now, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  const Dimkey__V1__NowRequest request = DIMKEY__V1__NOW_REQUEST__INIT;
  Dimkey__V1__NowReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(catalog, Now), &request, &arena, &reply, error));
  now->micros = reply->micros;
  snprintf(now->text, sizeof now->text, "%.*s", (int)reply->text.len,
           (const char *)reply->text.data);
  return DK_OK;
}

dk_status dk_client_pin_now(dk_client *client, const char **at, dk_arena *arena, dk_error *error) {
  if (says_now(*at)) {
    dk_time now;
    DK_TRY(dk_client_now(client, &now, error));
    *at = dk_arena_copy_string(arena, now.text);
  }
  return DK_OK;
}

dk_status dk_keys_pin_now(dk_client *client, const dk_keys **keys, size_t count, dk_arena *arena,
                          dk_error *error) {
  dk_keys *pinned = nullptr;
  const char *now = "now";
  for (size_t i = 0; i < count; i++) {
    if (!says_now((*keys)[i].at)) {
      continue;
    }
    if (pinned == nullptr) {
      DK_TRY(dk_client_pin_now(client, &now, arena, error));
      pinned = memcpy(DK_ARENA_NEW(arena, dk_keys, count), *keys, count * sizeof *pinned);
      *keys = pinned;
    }
    pinned[i].at = now;
  }
  return DK_OK;
}
