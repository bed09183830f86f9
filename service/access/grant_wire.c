#include "service/access/grant_wire.h"

dk_status dk_grant_from_wire(const Dimkey__V1__Grant *message, dk_grant *grant, dk_error *error) {
  if (message == nullptr || message->n_rules == 0) {
    return dk_fail(error, DK_INVALID, "a grant needs at least one rule");
  }
  DK_TRY(dk_grant_init(grant, message->name, message->certificate, error));
  grant->expires_micros = message->expires_micros;
  for (size_t i = 0; i < message->n_rules; i++) {
    const Dimkey__V1__Rule *rule = message->rules[i];
    DK_TRY(dk_grant_add_rule(grant, (dk_right)rule->right, rule->pattern, error));
  }
  return DK_OK;
}

Dimkey__V1__Grant *dk_grant_to_wire(const dk_grant *grant, dk_arena *arena) {
  Dimkey__V1__Grant *message = DK_MESSAGE_NEW(arena, grant);
  message->name = dk_arena_copy_string(arena, grant->name);
  message->certificate = grant->certificate;
  message->expires_micros = grant->expires_micros;
  message->n_rules = grant->rule_count;
  message->rules = DK_ARENA_NEW(arena, Dimkey__V1__Rule *, grant->rule_count);
  for (size_t i = 0; i < grant->rule_count; i++) {
    Dimkey__V1__Rule *rule = message->rules[i] = DK_MESSAGE_NEW(arena, rule);
    rule->right = (Dimkey__V1__Right)grant->rules[i].right;
    rule->pattern = dk_arena_copy_string(arena, grant->rules[i].pattern);
  }
  return message;
}
