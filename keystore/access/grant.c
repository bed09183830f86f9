#include "keystore/access/grant.h"

#include "base/random.h"

#include <fnmatch.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define TOKEN_PREFIX "dimkey_"
/* Too many to guess, so a fast hash without salt is enough. */
constexpr int SECRET_BYTES = 32;

const char *dk_right_name(dk_right right) {
  static const char *const names[] = {
      [DK_RIGHT_READ] = "read", [DK_RIGHT_WRITE] = "write", [DK_RIGHT_ADMIN] = "admin"};
  return names[right];
}

static bool is_made_of(const char *text, const char *characters) {
  const size_t size = strspn(text, characters);
  return size > 0 && size <= DK_NAME_MAX && text[size] == '\0';
}

dk_status dk_grant_init(dk_grant *grant, const char *name, bool certificate, dk_error *error) {
  if (!is_made_of(name, certificate ? NAME_CHARACTERS ".- !\"#$%&'()*+,/:;<=>?@[\\]^`{|}~"
                                    : NAME_CHARACTERS ".-")) {
    return dk_fail(error, DK_INVALID, "the name %s must be 1 to %d %s",
                   dk_quote(dk_bytes_of_string(name)).text, DK_NAME_MAX,
                   certificate ? "printable ASCII characters" : "letters, digits, `_`, `.` or `-`");
  }
  *grant = (dk_grant){.certificate = certificate};
  memcpy(grant->name, name, strlen(name) + 1);
  return DK_OK;
}

dk_status dk_grant_add_rule(dk_grant *grant, dk_right right, const char *pattern, dk_error *error) {
  if (right < DK_RIGHT_READ || right > DK_RIGHT_ADMIN) {
    return dk_fail(error, DK_INVALID, "a rule's right must be read, write or admin");
  }
  if (!is_made_of(pattern, NAME_CHARACTERS "*")) {
    return dk_fail(error, DK_INVALID, "the pattern %s must be 1 to %d letters, digits, `_` or `*`",
                   dk_quote(dk_bytes_of_string(pattern)).text, DK_NAME_MAX);
  }
  if (grant->rule_count == DK_GRANT_MAX_RULES) {
    return dk_fail(error, DK_TOO_LARGE, "a grant has at most %d rules", DK_GRANT_MAX_RULES);
  }
  dk_rule *rule = &grant->rules[grant->rule_count++];
  rule->right = right;
  memcpy(rule->pattern, pattern, strlen(pattern) + 1);
  return DK_OK;
}

bool dk_grant_permits(const dk_grant *grant, dk_right right, const char *name) {
  const bool is_name = name != nullptr && strnlen(name, DK_NAME_MAX + 1) <= DK_NAME_MAX;
  for (const dk_rule *rule = grant->rules; rule < grant->rules + grant->rule_count; rule++) {
    if (rule->right >= right && (strcmp(rule->pattern, "*") == 0 ||
                                 (is_name && fnmatch(rule->pattern, name, FNM_CASEFOLD) == 0))) {
      return true;
    }
  }
  return false;
}

void dk_grant_describe_rules(const dk_grant *grant, dk_buffer *out) {
  for (size_t i = 0; i < grant->rule_count; i++) {
    dk_buffer_printf(out, "%s%s %s", i == 0 ? "" : ", ", dk_right_name(grant->rules[i].right),
                     grant->rules[i].pattern);
  }
}

void dk_grant_encode(const dk_grant *grant, dk_buffer *out) {
  dk_buffer_put_sized(out, dk_bytes_of_string(grant->name));
  dk_buffer_put_byte(out, grant->certificate);
  dk_buffer_put(out, dk_bytes_of(grant->token_hash, sizeof grant->token_hash));
  dk_buffer_put_signed(out, grant->expires_micros);
  dk_buffer_put_varint(out, grant->rule_count);
  for (size_t i = 0; i < grant->rule_count; i++) {
    dk_buffer_put_byte(out, (uint8_t)grant->rules[i].right);
    dk_buffer_put_sized(out, dk_bytes_of_string(grant->rules[i].pattern));
  }
}

void dk_grant_decode(dk_grant *grant, dk_reader *reader) {
  dk_read_string(reader, grant->name, sizeof grant->name);
  grant->certificate = dk_read_byte(reader);
  dk_read_into(reader, grant->token_hash, sizeof grant->token_hash);
  grant->expires_micros = dk_read_signed(reader);
  grant->rule_count = 0;
  for (size_t left = dk_read_count(reader); left > 0 && !reader->failed; left--) {
    const dk_right right = (dk_right)dk_read_byte(reader);
    char pattern[DK_NAME_MAX + 1];
    dk_read_string(reader, pattern, sizeof pattern);
    dk_error ignored;
    if (dk_grant_add_rule(grant, right, pattern, &ignored) != DK_OK) {
      dk_reader_fail(reader);
    }
  }
}

bool dk_grant_equal(const dk_grant *a, const dk_grant *b) {
  DK_AUTO_BUFFER first = {};
  DK_AUTO_BUFFER second = {};
  dk_grant_encode(a, &first);
  dk_grant_encode(b, &second);
  return dk_bytes_equal(dk_buffer_bytes(&first), dk_buffer_bytes(&second));
}

char *dk_grant_draw_token(dk_grant *grant) {
  uint8_t secret[SECRET_BYTES];
  dk_random_fill(secret, sizeof secret);
  DK_AUTO_BUFFER token = {};
  dk_buffer_printf(&token, TOKEN_PREFIX "%s_", grant->name);
  for (size_t i = 0; i < sizeof secret; i++) {
    dk_buffer_printf(&token, "%02x", secret[i]);
  }
  SHA256(token.data, token.size, grant->token_hash);
  return dk_copy_string(dk_buffer_string(&token));
}

dk_bytes dk_token_grant_name(const char *token) {
  const dk_bytes whole = dk_bytes_of_string(token);
  const dk_bytes prefix = dk_bytes_of_string(TOKEN_PREFIX);
  const size_t others = prefix.size + 1 + 2 * SECRET_BYTES;
  return whole.size > others && dk_bytes_start_with(whole, prefix)
             ? dk_bytes_of(token + prefix.size, whole.size - others)
             : dk_bytes_of_string("");
}

bool dk_grant_has_token(const dk_grant *grant, const char *token) {
  uint8_t hash[DK_TOKEN_HASH_BYTES];
  SHA256((const uint8_t *)token, strlen(token), hash);
  return !grant->certificate && CRYPTO_memcmp(hash, grant->token_hash, sizeof hash) == 0;
}
