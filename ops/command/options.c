#include "ops/command/command.h"

#include "base/clock.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

dk_global_flags dk_globals;

const struct poptOption dk_global_options[] = {
    DK_OPTION_VALUE("data", &dk_globals.data, "DIR", "use the store in this folder ($DIMKEY_DATA)"),
    DK_OPTION_VALUE("server", &dk_globals.server, "HOST:PORT,...",
                    "use a server instead ($DIMKEY_SERVER)"),
    DK_OPTION_VALUE("store-id", &dk_globals.store_id, "UUID", "refuse any other store"),
    DK_OPTION_VALUE("timeout", &dk_globals.timeout, "SECONDS",
                    "give up after this long without progress (default 60)"),
    DK_OPTION_VALUE("memory", &dk_globals.memory, "SIZE",
                    "the memory budget with --data, such as 4G (default: half the machine's)"),
    DK_OPTION_FLAG("tls", &dk_globals.tls, "use TLS, and trust the system's roots ($DIMKEY_TLS)"),
    DK_OPTION_VALUE("tls-ca", &dk_globals.tls_ca, "FILE",
                    "use TLS, and trust this authority ($DIMKEY_TLS_CA)"),
    DK_OPTION_VALUE("tls-cert", &dk_globals.tls_cert, "FILE",
                    "show this certificate ($DIMKEY_TLS_CERT)"),
    DK_OPTION_VALUE("tls-key", &dk_globals.tls_key, "FILE", "its private key ($DIMKEY_TLS_KEY)"),
    DK_OPTION_VALUE("token-file", &dk_globals.token_file, "FILE",
                    "send the token in this file ($DIMKEY_TOKEN_FILE, or $DIMKEY_TOKEN)"),
    POPT_TABLEEND};

dk_status dk_global_data(dk_invocation *invocation, const char **path) {
  if (dk_globals.server != nullptr) {
    return dk_fail_usage(invocation, "this command works on a store's folder: give --data DIR "
                                     "instead of --server");
  }
  *path = dk_globals.data != nullptr ? dk_globals.data : getenv("DIMKEY_DATA");
  if (*path == nullptr || **path == '\0') {
    return dk_fail_usage(invocation, "no store is named: give --data DIR or set $DIMKEY_DATA");
  }
  return DK_OK;
}

dk_status dk_global_memory(dk_invocation *invocation, size_t *bytes) {
  *bytes = 0;
  return dk_option_size(invocation, "--memory", dk_globals.memory, bytes);
}

dk_status dk_as_usage(dk_invocation *invocation, dk_status status) {
  invocation->wrong_usage |= status != DK_OK;
  return status;
}

static dk_status refuse(dk_invocation *invocation, const char *what, const char *text,
                        const char *expected) {
  return dk_fail_usage(invocation, "%s must be %s, not %s", what, expected,
                       dk_quote(dk_bytes_of_string(text)).text);
}

dk_status dk_option_integer(dk_invocation *invocation, const char *what, const char *text,
                            int64_t minimum, int64_t *out) {
  if (text == nullptr) {
    return DK_OK;
  }
  char *end = nullptr;
  errno = 0;
  const int64_t number = strtoll(text, &end, 10);
  if (end == text || *end != '\0' || errno != 0) {
    return refuse(invocation, what, text, "a whole number that fits 64 bits");
  }
  if (number < minimum) {
    return dk_fail_usage(invocation, "%s must be at least %" PRId64, what, minimum);
  }
  *out = number;
  return DK_OK;
}

typedef struct {
  const char *suffix;
  double factor;
} unit;

/* Gives 0 unless `text` is a number with one of the suffixes, and in range. */
static int64_t parse_quantity(const char *text, const unit *units, size_t unit_count) {
  char *end = nullptr;
  const double number = strtod(text, &end);
  for (size_t i = 0; i < unit_count && isdigit((unsigned char)*text); i++) {
    if (strcasecmp(end, units[i].suffix) == 0 && number * units[i].factor < 0x1p60) {
      return (int64_t)(number * units[i].factor);
    }
  }
  return 0;
}

dk_status dk_option_size(dk_invocation *invocation, const char *what, const char *text,
                         size_t *out) {
  static const unit units[] = {{"", 1},        {"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10},
                               {"M", 0x1p20},  {"MB", 0x1p20},  {"MiB", 0x1p20}, {"G", 0x1p30},
                               {"GB", 0x1p30}, {"GiB", 0x1p30}, {"T", 0x1p40},   {"TB", 0x1p40},
                               {"TiB", 0x1p40}};
  if (text == nullptr) {
    return DK_OK;
  }
  *out = (size_t)parse_quantity(text, units, DK_LENGTH(units));
  return *out > 0 ? DK_OK : refuse(invocation, what, text, "a size such as 512M or 4G");
}

dk_status dk_option_duration(dk_invocation *invocation, const char *what, const char *text,
                             int64_t *micros_out) {
  static const unit units[] = {{"", DK_SECOND},
                               {"ms", DK_MILLISECOND},
                               {"s", DK_SECOND},
                               {"m", 60 * DK_SECOND},
                               {"h", 3600 * DK_SECOND}};
  if (text == nullptr) {
    return DK_OK;
  }
  *micros_out = parse_quantity(text, units, DK_LENGTH(units));
  return *micros_out > 0 ? DK_OK : refuse(invocation, what, text, "a time such as 30, 500ms or 5m");
}

dk_status dk_option_choice(dk_invocation *invocation, const char *what, const char *text,
                           const char *choices, int *out) {
  if (text == nullptr) {
    return DK_OK;
  }
  const char **list = dk_list_split(invocation->arena, choices, '|');
  for (int i = 0; list[i] != nullptr; i++) {
    if (strcasecmp(list[i], text) == 0) {
      *out = i;
      return DK_OK;
    }
  }
  return refuse(invocation, what, text, choices);
}

void dk_column_add_argument(dk_column_builder *column, const char *text) {
  if (dk_is_blank(text)) {
    dk_column_add_null(column);
  } else {
    dk_column_add_bytes(column, dk_bytes_of_string(text));
  }
}

size_t dk_list_count(const char *const *list) {
  size_t count = 0;
  while (list != nullptr && list[count] != nullptr) {
    count++;
  }
  return count;
}

const char **dk_list_split(dk_arena *arena, const char *text, char separator) {
  const char **list = DK_ARENA_NEW(arena, const char *, strlen(text) + 2);
  const char separators[] = {separator, '\0'};
  char *rest = dk_arena_copy_string(arena, text);
  for (size_t count = 0; rest != nullptr; count++) {
    list[count] = strsep(&rest, separators);
  }
  return list;
}
