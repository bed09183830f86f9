#include "ops/command/command.h"

#define DK_ENTRY(command) extern const dk_command command;
#include "commands.inc"
#undef DK_ENTRY

const dk_command *const dk_commands[] = {
#define DK_ENTRY(command) &(command),
#include "commands.inc"
#undef DK_ENTRY
    nullptr};
