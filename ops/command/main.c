/* Finds the command, parses its line, runs it, and turns its status into an exit code. */
#include "base/buffer.h"
#include "base/field.h"
#include "keystore/codec/tzdata.h"
#include "ops/command/command.h"
#include "ops/command/connection.h"
#include "ops/command/file_options.h"
#include "ops/command/mapped_files.h"
#include "ops/command/own_files.h"
#include "ops/command/progress.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sysexits.h>
#include <unistd.h>

enum {
  EXIT_USAGE = 2
};

static const dk_command program = {
    .name = "dimkey",
    .summary = "Dense integer ids for natural keys",
    .details = "To start:\n"
               "  dimkey assign sales.csv --key customer=customer_code --create --data store\n\n"
               "Exit codes: 0 success, 1 failure, 2 wrong usage, 75 safe to try again.\n",
    .subcommands = dk_commands,
};

typedef struct {
  int word_count;
  const char **words; /* without the names of the commands that were found */
  const dk_command *command;
  dk_buffer path; /* "dimkey table scan" */
  int help;
  int version;
} command_line;

static bool is_option(const char *word) {
  return word[0] == '-' && word[1] != '\0';
}

static bool takes_next_word(const char *word) {
  for (const struct poptOption *option = dk_global_options; option->longName != nullptr; option++) {
    if (strncmp(word, "--", 2) == 0 && strcmp(word + 2, option->longName) == 0) {
      return option->argInfo != POPT_ARG_NONE;
    }
  }
  return false;
}

/* Takes the first word that is no option out of the line, or gives NULL. */
static const char *take_name(command_line *line) {
  for (int i = 1; i < line->word_count; i += takes_next_word(line->words[i]) ? 2 : 1) {
    const char *word = line->words[i];
    if (!is_option(word)) {
      memmove(&line->words[i], &line->words[i + 1], (size_t)(line->word_count-- - i) * sizeof word);
      return word;
    }
  }
  return nullptr;
}

static dk_status enter_subcommand(dk_invocation *invocation, command_line *line, const char *name) {
  DK_AUTO_BUFFER near = {};
  for (const dk_command *const *each = line->command->subcommands; *each != nullptr; each++) {
    if (strcmp((*each)->name, name) == 0) {
      line->command = *each;
      dk_buffer_printf(&line->path, " %s", name);
      return DK_OK;
    }
    if (dk_name_is_near(name, (*each)->name)) {
      dk_buffer_printf(&near, "%s%s", near.size == 0 ? "; did you mean " : " or ", (*each)->name);
    }
  }
  return dk_fail_usage(invocation, "there is no command %s%s%s",
                       dk_quote(dk_bytes_of_string(name)).text, dk_buffer_string(&near),
                       near.size == 0 ? "" : "?");
}

static dk_status find_command(dk_invocation *invocation, command_line *line) {
  const char *name = nullptr;
  while (line->command->subcommands != nullptr && (name = take_name(line)) != nullptr) {
    if (strcmp(name, "help") == 0) {
      line->help = true;
    } else {
      DK_TRY(enter_subcommand(invocation, line, name));
    }
  }
  return DK_OK;
}

static dk_status parse_words(dk_invocation *invocation, command_line *line, poptContext context) {
  const char **arguments = DK_ARENA_NEW(invocation->arena, const char *, (size_t)line->word_count);
  invocation->arguments = arguments;
  for (;;) {
    const int code = poptGetNextOpt(context);
    for (const char *word = poptGetArg(context); word != nullptr; word = poptGetArg(context)) {
      arguments[invocation->argument_count++] = word;
    }
    if (code == -1) {
      return DK_OK;
    }
    const char *word = poptBadOption(context, 0);
    const bool is_negative_number = code == POPT_ERROR_BADOPT && isdigit((unsigned char)word[1]);
    if (!is_negative_number) {
      return dk_fail_usage(invocation, "%s: %s", word, poptStrerror(code));
    }
    arguments[invocation->argument_count++] = word;
  }
}

static void print_help(command_line *line, poptContext context, FILE *out) {
  const dk_command *command = line->command;
  const char *usage = command->subcommands != nullptr ? "COMMAND ..." : command->usage;
  DK_AUTO_BUFFER text = {};
  dk_buffer_printf(&text, "%s %s%s[OPTION...]\n\n%s.\n", dk_buffer_string(&line->path),
                   usage != nullptr ? usage : "", usage != nullptr ? " " : "", command->summary);
  if (command->subcommands != nullptr) {
    dk_buffer_printf(&text, "\nCommands, each with its own --help:\n");
    for (const dk_command *const *each = command->subcommands; *each != nullptr; each++) {
      dk_buffer_printf(&text, "  %-10s %s\n", (*each)->name, (*each)->summary);
    }
  }
  if (command->details != nullptr) {
    dk_buffer_printf(&text, "\n%s", command->details);
  }
  poptSetOtherOptionHelp(context, dk_buffer_string(&text));
  poptPrintHelp(context, out, 0);
}

static dk_status check_argument_count(dk_invocation *invocation, command_line *line) {
  const dk_command *command = line->command;
  if (invocation->argument_count < command->min_arguments) {
    return dk_fail_usage(invocation, "an argument is missing: %s %s", dk_buffer_string(&line->path),
                         command->usage);
  }
  if (invocation->argument_count > command->max_arguments) {
    const char *extra = invocation->arguments[command->max_arguments];
    return dk_fail_usage(invocation, "%s is one argument too many",
                         dk_quote(dk_bytes_of_string(extra)).text);
  }
  return DK_OK;
}

static dk_status obey(dk_invocation *invocation, command_line *line, poptContext context) {
  DK_TRY(parse_words(invocation, line, context));
  if (line->version) {
    printf("dimkey " DK_VERSION "\ntzdata %s\n", dk_tzdata_read_version().text);
    return DK_OK;
  }
  if (line->help) {
    print_help(line, context, stdout);
    return DK_OK;
  }
  if (line->command->run == nullptr) {
    print_help(line, context, stderr);
    return dk_fail_usage(invocation, "no command is named");
  }
  DK_TRY(check_argument_count(invocation, line));
  DK_TRY(dk_claim_common_files(invocation));
  DK_TRY(dk_claim_option_files(invocation));
  return line->command->run(invocation);
}

static dk_status run(dk_invocation *invocation, command_line *line) {
  DK_TRY(find_command(invocation, line));
  const struct poptOption common[] = {
      DK_OPTION_GROUP(dk_global_options, nullptr),
      {"help", 'h', POPT_ARG_NONE, &line->help, 0, "show this help", nullptr},
      DK_OPTION_FLAG("version", &line->version, "show the version"),
      POPT_TABLEEND};
  const struct poptOption all[] = {DK_OPTION_GROUP(line->command->options, nullptr),
                                   DK_OPTION_GROUP(common, "Options of every command:"),
                                   POPT_TABLEEND};
  /* With this set, popt would take options after an argument for more arguments. */
  unsetenv("POSIXLY_CORRECT");
  poptContext context =
      poptGetContext(nullptr, line->word_count - 1, line->words + 1,
                     line->command->options != nullptr ? all : all + 1, POPT_CONTEXT_KEEP_FIRST);
  const dk_status status = obey(invocation, line, context);
  poptFreeContext(context);
  if (status == DK_OK &&
      (fflush(stdout) != 0 || ferror(stdout) || dk_flush_descriptor(STDOUT_FILENO) != 0)) {
    return dk_fail_errno(invocation->error, errno, "cannot write to standard output");
  }
  return status;
}

static int report_failure(const dk_invocation *invocation, command_line *line) {
  const dk_error *error = invocation->error;
  dk_progress_clear();
  if (error->row > 0) {
    fprintf(stderr, "dimkey: row %" PRIu64 ": %s\n", error->row, error->message);
  } else {
    fprintf(stderr, "dimkey: %s\n", error->message);
  }
  if (invocation->wrong_usage) {
    fprintf(stderr, "Try `%s --help`.\n", dk_buffer_string(&line->path));
    return EXIT_USAGE;
  }
  return error->status == DK_UNAVAILABLE ? EX_TEMPFAIL : EXIT_FAILURE;
}

/* The next file to be opened would take the place of a closed one, and get its messages. Each is
 * opened the wrong way round, so that using it still fails. */
static void fill_closed_descriptors(void) {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
    if (fcntl(descriptor, F_GETFD) < 0) {
      open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

int main(int argc, const char **argv) {
  fill_closed_descriptors();
  dk_mapped_files_watch(DK_REPORT_ON_STDERR);
  DK_AUTO_ARENA arena = {};
  dk_error error = {};
  dk_invocation invocation = {.arena = &arena, .error = &error};
  command_line line = {.word_count = argc, .words = argv, .command = &program};
  dk_buffer_printf(&line.path, "%s", program.name);

  const int code = run(&invocation, &line) == DK_OK ? 0 : report_failure(&invocation, &line);
  dk_command_disconnect(&invocation);
  dk_buffer_free(&line.path);
  return code;
}
