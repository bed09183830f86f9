#include "ops/command/serve_config.h"

#include "base/buffer.h"
#include "service/small_file.h"

#include <confuse.h>

/* libconfuse gives its error function no context. */
static char complaint[300];

static void take_complaint(cfg_t *config, const char *format, va_list arguments) {
  (void)config;
  vsnprintf(complaint, sizeof complaint, format, arguments);
}

static void flatten(const struct poptOption *options, dk_buffer *flat) {
  for (; options->longName != nullptr || options->arg != nullptr; options++) {
    if (options->argInfo == POPT_ARG_INCLUDE_TABLE) {
      flatten(options->arg, flat);
    } else {
      *DK_BUFFER_PUSH(flat, struct poptOption) = *options;
    }
  }
}

static cfg_t *declare(const struct poptOption *options, size_t count, dk_arena *arena) {
  cfg_opt_t *declared = DK_ARENA_NEW(arena, cfg_opt_t, count + 1);
  for (size_t i = 0; i < count; i++) {
    declared[i] = options[i].argInfo == POPT_ARG_NONE
                      ? (cfg_opt_t)CFG_BOOL(options[i].longName, cfg_false, CFGF_NONE)
                      : (cfg_opt_t)CFG_STR(options[i].longName, nullptr, CFGF_NONE);
  }
  cfg_t *config = cfg_init(declared, CFGF_NONE);
  cfg_set_error_function(config, take_complaint);
  return config;
}

static void fill_in(cfg_t *config, const struct poptOption *option, dk_arena *arena) {
  if (option->argInfo == POPT_ARG_NONE) {
    *(int *)option->arg |= cfg_getbool(config, option->longName) == cfg_true;
    return;
  }
  char **value = option->arg;
  const char *text = cfg_getstr(config, option->longName);
  if (*value == nullptr && text != nullptr) {
    *value = dk_arena_copy_string(arena, text);
  }
}

/* Line by line, because libconfuse counts a comment as several lines. */
static dk_status parse(cfg_t *config, const char *path, const char **lines, dk_error *error) {
  for (size_t i = 0; lines[i] != nullptr; i++) {
    if (cfg_parse_buf(config, lines[i]) != CFG_SUCCESS) {
      return dk_fail(error, DK_INVALID, "%s, line %zu: %s", path, i + 1, complaint);
    }
  }
  return DK_OK;
}

dk_status dk_config_read(const char *path, const struct poptOption *options, dk_arena *arena,
                         dk_error *error) {
  const char *text = nullptr;
  DK_TRY(dk_read_small_file(path, arena, &text, error));
  DK_AUTO_BUFFER flat = {};
  flatten(options, &flat);
  const struct poptOption *all = DK_BUFFER_ITEMS(&flat, struct poptOption);
  const size_t count = DK_BUFFER_COUNT(&flat, struct poptOption);
  cfg_t *config = declare(all, count, arena);
  const dk_status status = parse(config, path, dk_list_split(arena, text, '\n'), error);
  for (size_t i = 0; i < count && status == DK_OK; i++) {
    fill_in(config, &all[i], arena);
  }
  cfg_free(config);
  return status;
}
