/* cc keys.c $(pkg-config --cflags --libs dimkey) -o keys && ./keys 127.0.0.1:7411 */
#include <dimkey.h>
#include <inttypes.h>
#include <stdio.h>

static dk_status print_ids(dk_client *client, dk_error *error) {
  const dk_definition tree = {.name = "tree"};
  dk_status status = dk_client_create(client, &tree, true, NULL, error);
  if (status != DK_OK) {
    return status;
  }
  const uint32_t offsets[] = {0, 3, 6, 9};
  const dk_column names = {.type = DK_TEXT, .rows = 3, .data = "oakelmoak", .offsets = offsets};
  const dk_keys keys = {.dimension = "tree", .part_count = 1, .parts = &names};
  dk_result *result = NULL;
  status = dk_client_assign(client, &keys, 1, NULL, &result, error);
  for (size_t row = 0; status == DK_OK && row < result->rows; row++) {
    const int64_t *ids = result->items[0].ids.data;
    printf("%" PRId64 "\n", ids[row]); /* 1, 2, 1 */
  }
  dk_release(result);
  return status;
}

int main(int argc, char **argv) {
  dk_error error;
  dk_client *client = NULL;
  dk_status status = dk_client_connect(argc > 1 ? argv[1] : "", NULL, &client, &error);
  if (status == DK_OK) {
    status = print_ids(client, &error);
  }
  if (status != DK_OK) {
    fprintf(stderr, "%s\n", error.message);
  }
  dk_client_close(client);
  return status != DK_OK;
}
