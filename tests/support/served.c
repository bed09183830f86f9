#include "tests/support/served.h"

#include "tests/support/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void dk_test_serve(dk_test_served *server) {
  server->data = server->data != nullptr ? server->data : dk_test_folder();
  const char *listen = server->address[0] != '\0' ? server->address : "127.0.0.1:0";
  const char *arguments[16] = {getenv("DIMKEY"), "serve",    "--create", "--data",
                               server->data,     "--listen", listen};
  EXPECT(arguments[0] != nullptr);
  for (size_t i = 0; server->options != nullptr && server->options[i] != nullptr; i++) {
    arguments[7 + i] = server->options[i];
  }
  int ends[2];
  EXPECT(pipe2(ends, O_CLOEXEC) == 0);
  server->process = fork();
  if (server->process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDOUT_FILENO);
    execv(arguments[0], (char **)arguments);
    _exit(127);
  }
  close(ends[1]);
  FILE *output = fdopen(ends[0], "r");
  EXPECT(output != nullptr && fscanf(output, "listening on %63s", server->address) == 1);
  (void)fclose(output);
}

void dk_test_kill(dk_test_served *server) {
  EXPECT(kill(server->process, SIGKILL) == 0);
  EXPECT(waitpid(server->process, nullptr, 0) == server->process);
}

dk_client *dk_test_connect(const char *address) {
  dk_client *client = nullptr;
  EXPECT_OK(dk_client_connect(address, nullptr, &client, &dk_test_error));
  return client;
}

void dk_test_create(dk_client *client, const char *dimension) {
  EXPECT_OK(dk_client_create(client, &(dk_definition){dimension}, false, nullptr, &dk_test_error));
}

const char *dk_test_call(dk_test_keying *call, dk_client *client, const char *dimension,
                         const char *keys) {
  static thread_local char text[1000];
  DK_AUTO_COLUMN_BUILDER words = {};
  dk_test_add_words(&words, keys);
  const dk_column column = dk_column_builder_view(&words);
  dk_result *result = nullptr;
  if (call(client, &(dk_keys){dimension, 1, &column}, 1, nullptr, &result, &dk_test_error) !=
      DK_OK) {
    return dk_test_error.message;
  }
  DK_AUTO_BUFFER ids = {};
  for (size_t row = 0; row < result->rows; row++) {
    if (dk_column_is_null(&result->items[0].ids, row)) {
      dk_buffer_printf(&ids, " -");
    } else {
      dk_buffer_printf(&ids, " %" PRId64, dk_column_integer(&result->items[0].ids, row));
    }
  }
  snprintf(text, sizeof text, "%s", dk_buffer_string(&ids) + (ids.size > 0));
  dk_release(result);
  return text;
}

void dk_test_add_number(dk_column_builder *column, uint64_t number, int width) {
  dk_buffer_printf(&column->data, "%0*" PRIu64, width, number);
  dk_column_end_row(column);
}
