#include "service/access/guard.h"

#include "base/thread.h"

#include <strings.h>

#define BEARER "Bearer "

void dk_guard_free(dk_guard *guard) {
  dk_grants_free(&guard->grants);
}

static dk_status reload(dk_guard *guard, dk_keystore *keystore, dk_error *error) {
  DK_LOCK(&guard->mutex);
  const uint64_t revision = dk_grants_revision(keystore);
  if (revision == guard->revision) {
    return DK_OK;
  }
  DK_AUTO_GRANTS read = {};
  DK_TRY(dk_grants_read(keystore, &read, error));
  const dk_grants old = guard->grants;
  guard->grants = read;
  guard->revision = revision;
  read = old;
  return DK_OK;
}

dk_status dk_guard_refresh(dk_guard *guard, dk_keystore *keystore, bool entered, dk_error *error) {
  if (dk_grants_revision(keystore) == guard->revision) {
    return DK_OK;
  }
  if (entered) {
    return reload(guard, keystore, error);
  }
  DK_TRY(dk_keystore_enter(keystore, error));
  const dk_status status = reload(guard, keystore, error);
  dk_keystore_leave(keystore);
  return status;
}

static dk_status find_by_token(const dk_grants *grants, const char *authorization,
                               const dk_grant **grant, dk_error *error) {
  if (strncasecmp(authorization, BEARER, strlen(BEARER)) != 0) {
    return dk_fail(error, DK_UNAUTHENTICATED, "the authorization header must be `Bearer TOKEN`");
  }
  const char *token = authorization + strlen(BEARER);
  *grant = dk_grants_find(grants, dk_token_grant_name(token));
  /* Hashing in either case keeps the time from telling which names exist. */
  static const dk_grant nobody = {.certificate = true};
  return dk_grant_has_token(*grant != nullptr ? *grant : &nobody, token)
             ? DK_OK
             : dk_fail(error, DK_UNAUTHENTICATED, "the token is wrong, or has been revoked");
}

static dk_status find_grant(const dk_grants *grants, const dk_link *link, const dk_grant **grant,
                            dk_error *error) {
  if (link->authorization != nullptr) {
    return find_by_token(grants, link->authorization, grant, error);
  }
  if (link->certificate_name == nullptr) {
    return dk_fail(error, DK_UNAUTHENTICATED,
                   "this server needs a token (--token-file) or a client certificate");
  }
  const dk_bytes name = dk_bytes_of_string(link->certificate_name);
  *grant = dk_grants_find(grants, name);
  return *grant != nullptr && (*grant)->certificate
             ? DK_OK
             : dk_fail(error, DK_UNAUTHENTICATED,
                       "the certificate of %s has no grant, and no token was sent",
                       dk_quote(name).text);
}

static dk_status identify(dk_guard *guard, const dk_link *link, dk_caller *caller,
                          dk_error *error) {
  DK_LOCK(&guard->mutex);
  const bool restricted = guard->always || guard->grants.guarded;
  if (restricted) {
    const dk_grant *grant = nullptr;
    DK_TRY(find_grant(&guard->grants, link, &grant, error));
    /* A handler may have asked for its rights only when the call began. */
    if (caller->revision != 0 && !(caller->restricted && dk_grant_equal(grant, &caller->grant))) {
      return dk_fail(error, DK_UNAVAILABLE, "the rights of %s changed during the call",
                     grant->name);
    }
    caller->grant = *grant;
  }
  caller->restricted = restricted;
  caller->revision = guard->revision;
  return DK_OK;
}

dk_status dk_guard_check(dk_guard *guard, const dk_link *link, dk_caller *caller, dk_error *error) {
  if (caller->revision == 0 || caller->revision != guard->revision) {
    DK_TRY(identify(guard, link, caller, error));
  }
  const int64_t expiry = caller->restricted ? caller->grant.expires_micros : 0;
  if (expiry != 0 && dk_wall_micros() >= expiry) {
    return dk_fail(error, DK_UNAUTHENTICATED, "the grant of %s has expired", caller->grant.name);
  }
  return DK_OK;
}
