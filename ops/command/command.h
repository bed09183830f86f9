/* What a command is made of. Each ops/command/.../NAME_command.c defines
 * `const dk_command dk_NAME_command`, and the build lists it. A process runs one command, so
 * options are parsed into static variables. */
#pragma once

#include "base/arena.h"
#include "base/column.h"
#include "base/error.h"

#include <popt.h>

/* One run of a command. */
typedef struct {
  const char *const *arguments; /* what is left without the command's name and the options */
  size_t argument_count;
  dk_arena *arena; /* lasts to the end of the run */
  dk_error *error;
  bool wrong_usage;                   /* set by dk_fail_usage */
  struct dk_connection *connection;   /* of connection.h, closed after the run */
  const struct dk_file_claim *claims; /* of own_files.h, the latest first */
} dk_invocation;

constexpr size_t DK_ANY_COUNT = SIZE_MAX;

typedef struct dk_command {
  const char *name;    /* one word */
  const char *usage;   /* what follows the name, such as "DIM ID..." */
  const char *summary; /* one short line, without a full stop */
  const char *details; /* more for --help, in lines of 80 that each end in \n; or NULL */
  size_t min_arguments;
  size_t max_arguments;
  const struct poptOption *options; /* or NULL */
  /* A failure is printed, and exits with 2 after dk_fail_usage, 75 for DK_UNAVAILABLE, else 1. */
  dk_status (*run)(dk_invocation *invocation);
  /* Instead of `run`: a list that ends in NULL, as `scan` is in that of `table`. */
  const struct dk_command *const *subcommands;
} dk_command;

/* Every command, in order of name, then NULL. */
extern const dk_command *const dk_commands[];

/* Rows of an option table, which ends in POPT_TABLEEND. A flag is an int. A value is a char *,
 * NULL if not given; numbers are values too, for the parsers below. A list may be repeated, and is
 * a const char ** that ends in NULL, or is NULL. */
#define DK_OPTION_FLAG(name, variable, help) {name, 0, POPT_ARG_NONE, variable, 0, help, nullptr}
#define DK_OPTION_VALUE(name, variable, value, help)                                               \
  {name, 0, POPT_ARG_STRING, variable, 0, help, value}
#define DK_OPTION_LIST(name, variable, value, help)                                                \
  {name, 0, POPT_ARG_ARGV, variable, 0, help, value}
/* Takes in another table, under a heading unless that is NULL. */
#define DK_OPTION_GROUP(table, heading)                                                            \
  {nullptr, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, heading, nullptr}

/* The options that every command takes, as they were typed: NULL or 0 where not given. */
typedef struct {
  char *data;
  char *server;
  char *store_id;
  char *timeout;
  char *memory;
  int tls;
  char *tls_ca;
  char *tls_cert;
  char *tls_key;
  char *token_file;
} dk_global_flags;

extern dk_global_flags dk_globals;
extern const struct poptOption dk_global_options[];

/* The store's folder, from --data or else $DIMKEY_DATA, for a command that cannot be remote. */
dk_status dk_global_data(dk_invocation *invocation, const char **path);
/* --memory, or 0 for the default. */
dk_status dk_global_memory(dk_invocation *invocation, size_t *bytes);

/* Fails for a mistake on the command line. */
#define dk_fail_usage(invocation, ...)                                                             \
  ((invocation)->wrong_usage = true, dk_fail((invocation)->error, DK_INVALID, __VA_ARGS__))
/* Passes `status` on, counting a failure as a mistake on the command line. */
dk_status dk_as_usage(dk_invocation *invocation, dk_status status);

/* Each parser leaves `*out` alone if `text` is NULL. `what` is for the message: "--count". */
dk_status dk_option_integer(dk_invocation *invocation, const char *what, const char *text,
                            int64_t minimum, int64_t *out);
/* Bytes, or with a suffix K, M, G or T, in powers of 1024. */
dk_status dk_option_size(dk_invocation *invocation, const char *what, const char *text,
                         size_t *out);
/* Positive seconds, or with a suffix ms, s, m or h. */
dk_status dk_option_duration(dk_invocation *invocation, const char *what, const char *text,
                             int64_t *micros_out);
/* The index of `text` among `choices`, which are written "empty|unknown|fail". */
dk_status dk_option_choice(dk_invocation *invocation, const char *what, const char *text,
                           const char *choices, int *out);

static inline bool dk_is_blank(const char *text) {
  return text[strspn(text, " ")] == '\0';
}

/* Adds a value from the command line. As in a file, a blank one is NULL. */
void dk_column_add_argument(dk_column_builder *column, const char *text);

/* The length of a list option. */
size_t dk_list_count(const char *const *list);
/* Cuts `text` at each `separator` into such a list, in `arena`. */
const char **dk_list_split(dk_arena *arena, const char *text, char separator);
