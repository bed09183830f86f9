/* Tables, and scans of dimensions. The conventions of <dimkey.h> hold.
 *
 * Everything is read and written as rows of typed fields. A table that was made with columns has
 * those. A table of plain cells has a row for each version of each cell, with the fields `row`
 * (bytes), `family` (text), `column` (text), `timestamp` and `value` (bytes). */
#ifndef DIMKEY_TABLE_H
#define DIMKEY_TABLE_H

#include <dimkey.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Making and describing ---- */

typedef struct {
  const char *name;
  dk_type type;
  uint32_t precision; /* of DK_DECIMAL */
  uint32_t scale;
} dk_column_definition;

typedef struct {
  const char *name;
  uint32_t versions; /* that each column keeps; 0 means 1 */
} dk_family_definition;

/* The numbers are those of Encoding on the wire. */
typedef enum {
  DK_ENCODING_BINARY = 0,
  DK_ENCODING_DELIMITED = 1,
  DK_ENCODING_JSON = 2, /* not for row keys */
} dk_encoding;

/* Columns that are stored together. */
typedef struct {
  size_t count;
  const char *const *columns;
  dk_encoding encoding;
  char delimiter; /* 0 means # */
} dk_packing_definition;

typedef struct {
  const char *family;
  const char *qualifier;
  dk_packing_definition packing;
} dk_cell_definition;

typedef struct {
  const char *name;
  size_t family_count;
  const dk_family_definition *families;
  size_t column_count; /* 0 for a table of plain cells, which has nothing below */
  const dk_column_definition *columns;
  dk_packing_definition row_key;
  size_t cell_count; /* columns that are named nowhere share one more cell */
  const dk_cell_definition *cells;
  bool force_unique; /* keep all rows of equal key */
} dk_table_definition;

/* The numbers are those of TableKind on the wire. */
typedef enum {
  DK_TABLE_OF_CELLS = 0,
  DK_TABLE_OF_COLUMNS = 1,
  DK_TABLE_OF_MEMBERS = 2, /* a dimension */
} dk_table_form;

typedef struct {
  size_t count;
  const char *const *items;
} dk_name_list;

typedef struct {
  dk_table_definition definition; /* with every default filled in; a dimension has only a name */
  dk_table_form form;
  size_t field_count; /* of a scan */
  const dk_column_definition *fields;
  dk_name_list key; /* the fields by which rows are sorted */
  dk_name_list indexes;
  dk_name_list unfinished_indexes;
} dk_table_info;

typedef struct {
  size_t count;
  const dk_table_info *items;
} dk_table_list;

/* Repeating it changes nothing. `info` may be NULL. */
DK_MUST_CHECK dk_status dk_client_table_create(dk_client *client,
                                               const dk_table_definition *definition,
                                               dk_table_info **info, dk_error *error);
/* The next two take in dimensions. */
DK_MUST_CHECK dk_status dk_client_table_describe(dk_client *client, const char *name,
                                                 dk_table_info **info, dk_error *error);
DK_MUST_CHECK dk_status dk_client_table_list(dk_client *client, dk_table_list **list,
                                             dk_error *error);

/* Indexes a column while writes go on, and returns once scans can use it. Safe to repeat.
 * `progress`, which may be NULL, is told how many rows have been indexed. */
DK_MUST_CHECK dk_status dk_client_table_index(dk_client *client, const char *table,
                                              const char *column,
                                              void (*progress)(void *context, uint64_t rows),
                                              void *context, dk_error *error);

/* ---- Writing ---- */

/* Up to 1 MiB and 100,000 rows are one request, which is all or nothing and is applied once however
 * often it is retried. More are split; after a failure the message says how many were written. */
typedef struct {
  const char *table;
  size_t count;
  const dk_column *columns;   /* equally long */
  const char *const *names;   /* for a put: the field of each column; NULL means all, in order */
  const dk_key_options *text; /* how text is parsed; may be NULL */
} dk_table_rows;

/* A row replaces the row of its key whole. A cell without a timestamp becomes the newest version.
 * `replaced` may be NULL, which is faster. */
DK_MUST_CHECK dk_status dk_client_table_put(dk_client *client, const dk_table_rows *rows,
                                            uint64_t *replaced, dk_error *error);
/* The same for cells with timestamps. `dropped`, which may be NULL, counts those that were not put,
 * being older than all the versions that are kept. */
DK_MUST_CHECK dk_status dk_client_table_put_versions(dk_client *client, const dk_table_rows *rows,
                                                     uint64_t *dropped, dk_error *error);

/* The columns are the key's parts. For cells they are the row, and optionally the family, the
 * column and the timestamp. `deleted`, which may be NULL, counts rows, or versions of cells. */
DK_MUST_CHECK dk_status dk_client_table_delete(dk_client *client, const dk_table_rows *keys,
                                               uint64_t *deleted, dk_error *error);

/* The columns are the row, the family, the column and the amount. Gives each row its counter. */
DK_MUST_CHECK dk_status dk_client_table_increment(dk_client *client, const dk_table_rows *rows,
                                                  int64_t *values, dk_error *error);

/* The columns are the row, the family, the column, the value expected there or NULL for none, the
 * value to put, and optionally another family and column to put it in. Says of each row whether it
 * was put. */
DK_MUST_CHECK dk_status dk_client_table_check_and_put(dk_client *client, const dk_table_rows *rows,
                                                      bool *applied, dk_error *error);

/* ---- Reading ---- */

typedef struct {
  dk_name_list select;         /* none means all fields */
  uint32_t versions;           /* of each cell; 0 means 1 */
  const int64_t *as_of_micros; /* leave out later versions; or NULL */
  const char *as_of;           /* the same as text; or NULL */
} dk_read_options;

/* Some rows of a result, which hold until the visitor returns. There is at least one batch. */
typedef struct {
  size_t field_count;
  const dk_column_definition *fields;
  size_t rows;
  const dk_column *columns;
  const size_t *key_positions; /* for a get: which key, from 0, each row belongs to */
} dk_table_batch;

/* A failure ends the call. */
typedef dk_status dk_batch_visitor(void *context, const dk_table_batch *batch, dk_error *error);

/* The rows of some keys, in their order. The keys are as for a delete, without a timestamp. */
DK_MUST_CHECK dk_status dk_client_table_get(dk_client *client, const dk_table_rows *keys,
                                            const dk_read_options *options, dk_batch_visitor *visit,
                                            void *context, dk_error *error);

/* The numbers are those of Comparison on the wire. NULL passes only DK_WHERE_IS_NULL. */
typedef enum {
  DK_WHERE_EQUAL = 0,
  DK_WHERE_NOT_EQUAL = 1,
  DK_WHERE_LESS = 2,
  DK_WHERE_LESS_OR_EQUAL = 3,
  DK_WHERE_GREATER = 4,
  DK_WHERE_GREATER_OR_EQUAL = 5,
  DK_WHERE_IN = 6,
  DK_WHERE_STARTS_WITH = 7,
  DK_WHERE_IS_NULL = 8,
  DK_WHERE_IS_NOT_NULL = 9,
} dk_comparison;

typedef struct {
  const char *field;
  dk_comparison comparison;
  dk_column values; /* one row; any number for DK_WHERE_IN; none for the last two */
} dk_predicate;

/* A part of a table's row keys. */
typedef struct {
  dk_bytes from;
  dk_bytes to;
} dk_split;

typedef struct {
  const char *table; /* or a dimension */
  size_t where_count;
  const dk_predicate *where; /* all must hold */
  dk_read_options read;
  const dk_key_options *text; /* how text is parsed; may be NULL */
  uint64_t limit;             /* 0 means all */
  const dk_split *split;      /* scan this part only; or NULL */
  bool cells;                 /* show the cells that hold a table's columns */
  bool no_pushdown;           /* use neither key ranges nor indexes */
} dk_table_query;

/* One consistent view, in order of row key, or of the indexed column if an index is used. It is not
 * retried once a batch has been visited. */
DK_MUST_CHECK dk_status dk_client_table_scan(dk_client *client, const dk_table_query *query,
                                             dk_batch_visitor *visit, void *context,
                                             dk_error *error);

typedef struct {
  dk_name_list ranges; /* the first hundred, for people */
  uint64_t range_count;
  const char *index; /* the column whose index was used, or empty */
  uint64_t rows_read;
  uint64_t rows_returned;
} dk_explanation;

/* Runs the scan, and says how. */
DK_MUST_CHECK dk_status dk_client_table_explain(dk_client *client, const dk_table_query *query,
                                                dk_explanation **explanation, dk_error *error);

typedef struct {
  size_t count;
  const dk_split *items;
} dk_split_list;

/* Up to `count` parts of about equal size that together hold each row of the scan once. With 0
 * there is one for each 64 MiB. */
DK_MUST_CHECK dk_status dk_client_table_split(dk_client *client, const dk_table_query *query,
                                              uint32_t count, dk_split_list **splits,
                                              dk_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
