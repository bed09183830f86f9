/* A credential and the rights that it has. */
#pragma once

#include "base/field.h"

constexpr int DK_GRANT_MAX_RULES = 32;
constexpr int DK_TOKEN_HASH_BYTES = 32;

/* Each includes those before it. The numbers are those of Right in access.proto, and are stored. */
typedef enum {
  DK_RIGHT_READ = 1,
  DK_RIGHT_WRITE = 2,
  DK_RIGHT_ADMIN = 3,
} dk_right;

typedef struct {
  dk_right right;
  char pattern[DK_NAME_MAX + 1];
} dk_rule;

typedef struct {
  char name[DK_NAME_MAX + 1];
  bool certificate;
  uint8_t token_hash[DK_TOKEN_HASH_BYTES];
  int64_t expires_micros; /* 0 for never */
  size_t rule_count;
  dk_rule rules[DK_GRANT_MAX_RULES];
} dk_grant;

/* "read", "write" or "admin". */
const char *dk_right_name(dk_right right);

/* Each refuses what is not valid. A certificate's name may be any printable ASCII. */
dk_status dk_grant_init(dk_grant *grant, const char *name, bool certificate, dk_error *error);
dk_status dk_grant_add_rule(dk_grant *grant, dk_right right, const char *pattern, dk_error *error);

/* A right on `name`, or with NULL on the whole store. */
bool dk_grant_permits(const dk_grant *grant, dk_right right, const char *name);
/* Appends "read *, write sales_*". */
void dk_grant_describe_rules(const dk_grant *grant, dk_buffer *out);

void dk_grant_encode(const dk_grant *grant, dk_buffer *out);
void dk_grant_decode(dk_grant *grant, dk_reader *reader);
bool dk_grant_equal(const dk_grant *a, const dk_grant *b);

/* Draws a token for the grant, which keeps only its hash. The caller frees it. */
char *dk_grant_draw_token(dk_grant *grant);
/* The name of the grant that a token claims; empty if it is no token. */
dk_bytes dk_token_grant_name(const char *token);
bool dk_grant_has_token(const dk_grant *grant, const char *token);
