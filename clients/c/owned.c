#include "clients/c/owned.h"

typedef struct {
  alignas(max_align_t) dk_arena arena;
} header;

void *dk_owned_new(size_t size) {
  header *start = dk_allocate(1, sizeof *start + size);
  return start + 1;
}

dk_arena *dk_owned_arena(void *result) {
  return &((header *)result - 1)->arena;
}

void dk_release(void *result) {
  if (result != nullptr) {
    dk_arena_free(dk_owned_arena(result));
    free((header *)result - 1);
  }
}

dk_status dk_owned_hand_over(dk_status status, void *result, void *result_out) {
  if (status != DK_OK || result_out == nullptr) {
    dk_release(result);
    result = nullptr;
  }
  if (result_out != nullptr) {
    memcpy(result_out, &result, sizeof result);
  }
  return status;
}
