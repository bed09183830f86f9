/* The dimkey client: batches of natural keys in, dense ids out.
 *
 * A function that returns a dk_status fills in `error` unless it returns DK_OK. Inputs are borrowed
 * for the call only. A zeroed options struct, or NULL, means the defaults. Whatever comes back
 * through a `**` parameter is the caller's, and is freed with dk_release; it is NULL after a
 * failure, unless the function says otherwise.
 *
 * Calls are retried, with backoff, until `timeout_seconds` pass without progress; they then give
 * DK_UNAVAILABLE. Threads may share a client. A process forked after its parent has connected
 * cannot use the library: its calls fail at once. */
#ifndef DIMKEY_H
#define DIMKEY_H

#include <dimkey/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Frees a result and all that it points to. NULL is allowed. */
void dk_release(void *result);

/* ---- Connecting ---- */

typedef struct dk_client dk_client;

/* A security setting that is left out is read from the variable named beside it. Any of the four
 * `tls` settings turns TLS on. Without TLS, a token is sent only to loopback addresses. */
typedef struct {
  double timeout_seconds; /* default 60 */
  const char *store_id;   /* refuse any other store; by default, any but the first one seen */
  bool tls;               /* DIMKEY_TLS: trust the system's roots */
  const char *tls_ca;     /* DIMKEY_TLS_CA: a PEM file of roots to trust instead */
  const char *tls_cert;   /* DIMKEY_TLS_CERT: a PEM file that identifies this client */
  const char *tls_key;    /* DIMKEY_TLS_KEY: that certificate's private key */
  const char *token;      /* DIMKEY_TOKEN */
  const char *token_file; /* DIMKEY_TOKEN_FILE */
} dk_client_options;

/* `servers` is "HOST:PORT[,HOST:PORT...]", all of one store. Waits until one of them answers. */
DK_MUST_CHECK dk_status dk_client_connect(const char *servers, const dk_client_options *options,
                                          dk_client **client, dk_error *error);
/* After its calls have returned and its pipelines are closed. NULL is allowed. */
void dk_client_close(dk_client *client);
/* The UUID of the pinned store. */
const char *dk_client_store_id(const dk_client *client);

typedef struct {
  int64_t micros; /* since 1970-01-01T00:00:00Z */
  char text[40];  /* fit for dk_keys.at */
} dk_time;

/* The store's time. dk_client_assign and dk_client_lookup read it once for a call at "now". A job
 * of many calls, or a pipeline, reads it here and gives all its batches the text. */
DK_MUST_CHECK dk_status dk_client_now(dk_client *client, dk_time *now, dk_error *error);

/* ---- Dimensions and counters ---- */

typedef struct {
  const char *name;
  dk_type type;
} dk_key_part;

typedef struct {
  const char *name;
  dk_type type;
  bool history;       /* a change starts a new version of the member, rather than overwrite */
  unsigned precision; /* of DK_DECIMAL */
  unsigned scale;
} dk_attribute_definition;

typedef struct {
  const char *name;
  size_t part_count; /* 0 means one text part named "key" */
  const dk_key_part *parts;
  const int64_t *start;      /* the first id; NULL means 1 */
  const int64_t *max_id;     /* the last id that may be issued; NULL means INT64_MAX */
  const int64_t *unknown_id; /* the id of a key that is NULL in every part; NULL means 0 */
  size_t null_count;
  const char *const *nulls; /* spellings of NULL that hold for every client */
  size_t attribute_count;
  const dk_attribute_definition *attributes;
} dk_definition;

typedef struct {
  const char *name;
  const char *kind; /* "dimension" or "sequence" */
  uint64_t members;
  int64_t last_id;
  int64_t max_id;
  uint64_t lookups; /* this and the next two count from when the store was opened */
  uint64_t hits;
  uint64_t races;
  uint64_t memory_bytes;
  uint64_t backlog; /* ids whose sorted rows the background has still to build */
  bool frozen;
} dk_counter_info;

typedef struct {
  dk_definition definition; /* with every default filled in */
  const char *id;           /* a UUID; a dimension that is dropped and made again gets another */
  dk_counter_info counter;
} dk_dimension_info;

typedef struct {
  size_t count;
  const dk_dimension_info *items;
} dk_dimension_list;

typedef struct {
  size_t count;
  const dk_counter_info *items;
} dk_counter_list;

/* Repeating it changes nothing. A dimension of that name with another definition is refused, unless
 * `if_missing`. `info` may be NULL. */
DK_MUST_CHECK dk_status dk_client_create(dk_client *client, const dk_definition *definition,
                                         bool if_missing, dk_dimension_info **info,
                                         dk_error *error);
DK_MUST_CHECK dk_status dk_client_describe(dk_client *client, const char *name,
                                           dk_dimension_info **info, dk_error *error);
DK_MUST_CHECK dk_status dk_client_list(dk_client *client, dk_dimension_list **list,
                                       dk_error *error);
/* Sets the last id that a dimension or a sequence may issue. */
DK_MUST_CHECK dk_status dk_client_alter(dk_client *client, const char *name, int64_t max_id,
                                        dk_error *error);
/* They are NULL until loaded. One that the dimension has already, alike, is passed over. */
DK_MUST_CHECK dk_status dk_client_add_attributes(dk_client *client, const char *dimension,
                                                 const dk_attribute_definition *attributes,
                                                 size_t count, dk_error *error);
/* Of one dimension or sequence, or with a NULL name of all. */
DK_MUST_CHECK dk_status dk_client_counters(dk_client *client, const char *name,
                                           dk_counter_list **list, dk_error *error);

/* ---- Keys to ids ---- */

/* One dimension's keys for some fact rows. A call may take several, all equally long.
 *
 * A client pins each dimension when it first gets ids from it. One that is dropped and made again
 * then gives DK_WRONG_IDENTITY, until this client calls dk_client_create for it. */
typedef struct {
  const char *dimension;
  size_t part_count;
  const dk_column *parts; /* in the dimension's order; offsets need not start at 0 */

  /* A dimension with history needs one of the next three; any other ignores them. */
  const dk_column *times; /* a row gets the version that was valid at its time */
  const char *at;         /* one time for all rows: text to be parsed, or "now" */
  bool member;            /* give members' ids, not versions' */

  size_t attribute_count;
  const char *const *attributes; /* to return beside the ids */
  /* For assigning: attributes of the members that are created, until a load overrides them. */
  size_t new_attribute_count;
  const char *const *new_attribute_names;
  const dk_column *new_attributes;
} dk_keys;

/* What a lookup gives for a key that is not known. The numbers are those of OnMiss on the wire. */
typedef enum {
  DK_MISS_EMPTY = 0,   /* NULL */
  DK_MISS_UNKNOWN = 1, /* the unknown member's id */
  DK_MISS_FAIL = 2,    /* DK_NOT_FOUND, with the row */
} dk_miss_rule;

typedef struct {
  dk_miss_rule on_miss;
  bool rejects; /* set rows with a bad value aside instead of failing; they get NULL ids */
  /* How text is parsed into typed parts: */
  size_t null_count;
  const char *const *nulls; /* spellings of NULL, beside those stored with the dimension */
  const char *date_format;  /* "dmy", "mdy", "ymd" or a strptime pattern */
  const char *timezone;     /* an IANA name or an offset; default UTC */
  bool decimal_comma;       /* numbers are written 1.234,5 */
  bool decimal_point;       /* numbers are written 1,234.5, so 1,234 is not in doubt */
} dk_key_options;

/* The answer to one dk_keys. The counts are of rows, and leave out rejected ones. A request that
 * was sent again after it had committed counts its new keys as found. */
typedef struct {
  dk_column ids; /* DK_INT64 */
  uint64_t found;
  uint64_t created;
  uint64_t missing;
  uint64_t null_keys;
  size_t attribute_count;
  const dk_column *attributes; /* those asked for; NULL where a row has no member */
  /* Of the rows keyed by time: */
  uint64_t early;     /* older than every version; they got the earliest */
  uint64_t after_end; /* after the member had ended; they got the last version before */
  uint64_t inferred;  /* of a member that no load has filled in yet */
} dk_ids;

typedef struct {
  uint64_t row; /* counted from 1 within the batch */
  dk_status status;
  const char *message;
} dk_rejected_row;

typedef struct {
  size_t rows;
  size_t count;
  const dk_ids *items; /* one for each dk_keys */
  size_t reject_count;
  const dk_rejected_row *rejects; /* in order of row */
} dk_result;

/* Gets each key's id, made on first sight: by row, then by `keys` within the row.
 *
 * A batch of up to 1 MiB and 100,000 keys is one request, which is all or nothing. A larger one is
 * split. If it fails after some of its requests were answered, `*result` holds that prefix of rows,
 * and the message says how long it is. `error->row` counts from the start of the batch. */
DK_MUST_CHECK dk_status dk_client_assign(dk_client *client, const dk_keys *keys, size_t count,
                                         const dk_key_options *options, dk_result **result,
                                         dk_error *error);
/* The same, but never creates. */
DK_MUST_CHECK dk_status dk_client_lookup(dk_client *client, const dk_keys *keys, size_t count,
                                         const dk_key_options *options, dk_result **result,
                                         dk_error *error);

/* ---- Pipelines: several batches in flight ---- */

/* Batches are applied and answered in the order given. Submit some, then receive one for each that
 * you submit; 16 to 64 batches of 1,000 keys keep a server busy. A pipeline has no thread: it works
 * inside these calls. One thread at a time may use it. */
typedef struct dk_pipeline dk_pipeline;

typedef enum {
  DK_PIPELINE_ASSIGN,
  DK_PIPELINE_LOOKUP,
} dk_pipeline_kind;

dk_pipeline *dk_pipeline_open(dk_client *client, dk_pipeline_kind kind,
                              const dk_key_options *options);
/* Copies a batch, and never waits. It refuses only a batch that cannot be sent, and the pipeline
 * then stays usable. The batch may not leave before the next dk_pipeline_receive. */
DK_MUST_CHECK dk_status dk_pipeline_submit(dk_pipeline *pipeline, const dk_keys *keys, size_t count,
                                           dk_error *error);
/* Waits for the oldest pending batch, and gives what dk_client_assign would. A failure is final:
 * later calls repeat it. No later batch was applied, unless the status is DK_UNAVAILABLE. */
DK_MUST_CHECK dk_status dk_pipeline_receive(dk_pipeline *pipeline, dk_result **result,
                                            dk_error *error);
/* Batches submitted and not yet received. */
size_t dk_pipeline_pending(const dk_pipeline *pipeline);
/* Pending batches may or may not be applied. NULL is allowed. */
void dk_pipeline_close(dk_pipeline *pipeline);

/* ---- Ids to keys ---- */

/* The numbers are those of IdState on the wire. */
typedef enum {
  DK_REVERSE_ABSENT = 0, /* never issued */
  DK_REVERSE_MEMBER = 1,
  DK_REVERSE_UNKNOWN = 2, /* the unknown member */
  DK_REVERSE_SPECIAL = 3, /* an imported row that matches no key */
  DK_REVERSE_ERASED = 4,
} dk_reverse_state;

typedef struct {
  size_t rows;
  size_t part_count;
  const dk_column *parts; /* NULL where an id has no key */
  const uint8_t *states;  /* a dk_reverse_state for each id */
} dk_reverse_result;

DK_MUST_CHECK dk_status dk_client_reverse(dk_client *client, const char *dimension,
                                          const int64_t *ids, size_t count,
                                          dk_reverse_result **result, dk_error *error);

/* ---- Changing members ----
 *
 * These calls wait for as long as the server works and the connection lives. Of their options they
 * use those for parsing text, and a load also `rejects`. */

/* Observations of members. All columns are as long as the keys, and text in them is parsed. */
typedef struct {
  const char *dimension;
  size_t part_count;
  const dk_column *parts;
  size_t attribute_count; /* the others stay as they are */
  const char *const *attribute_names;
  const dk_column *attributes;

  const dk_column *times;   /* from when each row holds; or else */
  const char *at;           /* the time of all rows: text to be parsed, or "now" */
  const dk_column *ends;    /* the first instant at which each row no longer holds */
  bool ends_are_last_days;  /* or rather, the last day on which it does */
  const dk_column *deleted; /* DK_BOOL: the member is deleted */
  bool delete_all;

  bool full;         /* this is the whole dimension at `at`: other members are closed then */
  bool allow_shrink; /* even if that closes more than half of them */
  bool correct;      /* replace what was loaded for the same key and instant, rather than fail */
  bool dry_run;
} dk_observations;

/* A load that was sent again counts its rows as unchanged. */
typedef struct {
  uint64_t rows; /* the sum of the next three */
  uint64_t created;
  uint64_t changed;
  uint64_t unchanged;
  uint64_t filled;   /* of the changed rows, those that filled in an inferred member */
  uint64_t closed;   /* members that a full load closed */
  uint64_t versions; /* ids drawn for versions, beside those of new members */
  uint64_t unknown;  /* deletes of keys that were not known */
  size_t reject_count;
  const dk_rejected_row *rejects;
} dk_load_result;

/* The whole input is checked before any of it is applied. Up to 100,000 rows and 16 MiB are all or
 * nothing; after a larger load fails, send all of it again. `result` may be NULL. */
DK_MUST_CHECK dk_status dk_client_load(dk_client *client, const dk_observations *observations,
                                       const dk_key_options *options, dk_load_result **result,
                                       dk_error *error);
/* Gives up to 100,000 members other keys, all or nothing. Each keeps its ids, and its old key still
 * leads to it. `new_parts` are as many as the old. */
DK_MUST_CHECK dk_status dk_client_rename(dk_client *client, const dk_keys *old_keys,
                                         const dk_column *new_parts, const dk_key_options *options,
                                         uint64_t *renamed, dk_error *error);
/* Removes members' keys and attributes for good, and retires their ids. A call that is too large
 * for the server is split. If it then fails, `*erased` counts the members that are gone. */
DK_MUST_CHECK dk_status dk_client_erase(dk_client *client, const dk_keys *keys,
                                        const dk_key_options *options, uint64_t *erased,
                                        dk_error *error);

/* ---- Sequences ---- */

typedef struct {
  bool create;           /* make the sequence if it is missing, with these bounds: */
  const int64_t *start;  /* NULL means 1 */
  const int64_t *max_id; /* NULL means INT64_MAX */
} dk_sequence_options;

/* Reserves the numbers from `*first` to `*first + count - 1`. A retry reserves no second range. */
DK_MUST_CHECK dk_status dk_client_next(dk_client *client, const char *sequence, uint64_t count,
                                       const dk_sequence_options *options, int64_t *first,
                                       dk_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
