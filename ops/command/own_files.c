#include "ops/command/own_files.h"

#include "keystore/store/folder.h"
#include "ops/files/place.h"

#include <fts.h>
#include <unistd.h>

typedef struct dk_file_claim {
  dk_file_use use;
  const char *what;
  dk_place place;
  const struct dk_file_claim *earlier;
} claim;

/* A store's folder may also hold a user's files, such as a log. */
static const char *const store_names[] = {DK_MAIN_FOLDER, DK_MAIN_FOLDER ".new", DK_ROWS_FOLDER,
                                          "mark"};

static const char *flag_or_variable(const char *flag, const char *variable) {
  const char *value = flag != nullptr ? flag : getenv(variable);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

/* The one that is named may be still to be made, and any other may be a server's. */
static bool is_store(const char *folder, const char *named_store) {
  DK_AUTO_FREE char *sign = dk_format("%s/" DK_MAIN_FOLDER "/CURRENT", folder);
  DK_AUTO_FREE char *named = named_store != nullptr ? dk_path_resolve(named_store) : nullptr;
  return access(sign, F_OK) == 0 || (named != nullptr && strcmp(folder, named) == 0);
}

static bool lies_in_a_store(const dk_place *place, const char *named_store) {
  DK_AUTO_FREE char *path = dk_path_resolve(place->path);
  for (char *slash = strrchr(path, '/'); slash != nullptr; slash = strrchr(path, '/')) {
    *slash = '\0';
    for (size_t i = 0; i < DK_LENGTH(store_names); i++) {
      if (strcmp(slash + 1, store_names[i]) == 0 && is_store(path, named_store)) {
        return true;
      }
    }
  }
  return false;
}

static bool has_link_under(const dk_place *place, char *root) {
  FTS *walk = fts_open((char *[]){root, nullptr}, FTS_LOGICAL, nullptr);
  if (walk == nullptr) {
    return false;
  }
  bool found = false;
  for (const FTSENT *file = nullptr; !found && (file = fts_read(walk)) != nullptr;) {
    found = file->fts_info == FTS_F && file->fts_statp->st_dev == place->facts.st_dev &&
            file->fts_statp->st_ino == place->facts.st_ino;
  }
  fts_close(walk);
  return found;
}

static bool belongs_to_a_store(const dk_place *place) {
  const char *named_store = flag_or_variable(dk_globals.data, "DIMKEY_DATA");
  const bool has_hard_links =
      place->failure == 0 && S_ISREG(place->facts.st_mode) && place->facts.st_nlink > 1;
  for (size_t i = 0; i < DK_LENGTH(store_names) && has_hard_links && named_store != nullptr; i++) {
    DK_AUTO_FREE char *root = dk_format("%s/%s", named_store, store_names[i]);
    if (has_link_under(place, root)) {
      return true;
    }
  }
  return lies_in_a_store(place, named_store);
}

static bool writes(dk_file_use use) {
  return use != DK_USE_READ && use != DK_USE_INPUT;
}

/* Whether the two can be one file. `a`'s use does not come after `b`'s in dk_file_use. */
static bool can_share(const claim *a, const claim *b) {
  const bool is_replaced = dk_place_is_replaced(&b->place);
  const mode_t type = a->place.failure == 0 ? a->place.facts.st_mode : S_IFREG;
  if (!writes(b->use) || S_ISCHR(type)) {
    return true; /* a terminal, or /dev/null */
  }
  if (!writes(a->use)) {
    /* A socket is read and written apart. */
    return S_ISSOCK(type) || (a->use == DK_USE_INPUT && b->use == DK_USE_OUTPUT && is_replaced);
  }
  return b->use == DK_USE_REPORTED && !dk_place_is_replaced(&a->place);
}

dk_status dk_claim_file(dk_invocation *invocation, dk_file_use use, const char *what,
                        const char *path) {
  if (path == nullptr) {
    return DK_OK;
  }
  DK_AUTO_PLACE place = dk_place_of(path, writes(use) ? STDOUT_FILENO : STDIN_FILENO);
  if (writes(use) && belongs_to_a_store(&place)) {
    return dk_fail_usage(invocation, "%s would write among a store's own files", what);
  }
  claim *added = DK_ARENA_NEW(invocation->arena, claim, 1);
  *added = (claim){.use = use, .what = what, .place = place, .earlier = invocation->claims};
  added->place.path = dk_arena_copy_string(invocation->arena, place.path);
  for (const claim *other = added->earlier; other != nullptr; other = other->earlier) {
    const bool may_share = other->use < use ? can_share(other, added) : can_share(added, other);
    if (!may_share && dk_place_is_same(&other->place, &place)) {
      return dk_fail_usage(invocation, "%s and %s are one file: each needs a file of its own",
                           other->what, what);
    }
  }
  invocation->claims = added;
  return DK_OK;
}

dk_status dk_claim_common_files(dk_invocation *invocation) {
  const struct {
    const char *what;
    const char *path;
  } credentials[] = {
      {"--token-file", flag_or_variable(dk_globals.token_file, "DIMKEY_TOKEN_FILE")},
      {"--tls-ca", flag_or_variable(dk_globals.tls_ca, "DIMKEY_TLS_CA")},
      {"--tls-cert", flag_or_variable(dk_globals.tls_cert, "DIMKEY_TLS_CERT")},
      {"--tls-key", flag_or_variable(dk_globals.tls_key, "DIMKEY_TLS_KEY")},
  };
  for (size_t i = 0; i < DK_LENGTH(credentials); i++) {
    DK_TRY(dk_claim_file(invocation, DK_USE_READ, credentials[i].what, credentials[i].path));
  }
  return dk_claim_file(invocation, DK_USE_REPORTED, "standard output", "-");
}
