/* A client on a store in this process, and the rows of tables as lines of text. */
#pragma once

#include "keystore/codec/value.h"
#include "tests/support/unit.h"

#include <dimkey/table.h>

/* Opens or makes the store. dk_client_close closes it. */
dk_client *dk_test_embedded_client(const char *path);

/* Runs the table's own check on the store, which must be closed. */
void dk_test_verify_table(const char *path, const char *name);

/* Appends a row as a line. */
void dk_test_add_line(const dk_field *fields, const dk_value *values, size_t count, dk_buffer *out);

/* Appends such a line for each row to the dk_buffer in `context`, led by the key's position for a
 * get. */
dk_batch_visitor dk_test_collect_lines;

/* Sorts the lines, and gives them as a string. */
const char *dk_test_sort_lines(dk_buffer *lines);
