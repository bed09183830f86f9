/* A file of options: `name = value` a line, named as on the command line. */
#pragma once

#include "ops/command/command.h"

/* Sets those flags and values of `options`, and of its groups, that the command line did not. */
dk_status dk_config_read(const char *path, const struct poptOption *options, dk_arena *arena,
                         dk_error *error);
