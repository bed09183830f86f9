#include "tests/support/race.h"

#include "base/arena.h"
#include "base/thread.h"

#include <sched.h>
#include <stdatomic.h>

typedef struct {
  size_t first_step; /* that had ended when the call began */
  size_t last_step;  /* that had begun when it ended */
  const char *lines;
} sighting;

typedef struct {
  dk_race *race;
  const dk_question *question;
  pthread_t thread;
  dk_arena arena;      /* the thread's */
  dk_buffer sightings; /* sighting; the thread's */
  dk_buffer truths;    /* const char *, for each step from 0 */
  atomic_size_t calls;
} reader;

struct dk_race {
  dk_client *client;
  dk_arena arena;
  reader *readers;
  size_t count;
  atomic_size_t steps_begun;
  atomic_size_t steps_ended;
  atomic_bool over;
};

constexpr int64_t RETRY_MICROS = 60 * DK_SECOND;
#define FAILURE "failed: "

static const char *ask(const reader *asker, dk_buffer *lines) {
  dk_error error;
  const dk_question *question = asker->question;
  dk_status status = DK_OK;
  const int64_t deadline = dk_steady_micros() + RETRY_MICROS;
  do { /* as a server's client does */
    lines->size = 0;
    status = question->ask(asker->race->client, question->subject, lines, &error);
  } while (status == DK_UNAVAILABLE && dk_steady_micros() < deadline);
  if (status != DK_OK) {
    lines->size = 0;
    dk_buffer_printf(lines, FAILURE "%d\n", status);
  }
  return dk_buffer_string(lines);
}

static void *keep_asking(void *argument) {
  reader *asker = argument;
  DK_AUTO_BUFFER lines = {};
  sighting last = {.lines = ""};
  while (!asker->race->over) {
    sighting seen = {.first_step = asker->race->steps_ended};
    seen.lines = ask(asker, &lines);
    seen.last_step = asker->race->steps_begun;
    if (seen.first_step != last.first_step || seen.last_step != last.last_step ||
        strcmp(seen.lines, last.lines) != 0) {
      seen.lines = dk_arena_copy_string(&asker->arena, seen.lines);
      *DK_BUFFER_PUSH(&asker->sightings, sighting) = last = seen;
    }
    asker->calls++;
    sched_yield();
  }
  return nullptr;
}

static void record_truths(dk_race *race) {
  DK_AUTO_BUFFER lines = {};
  for (reader *each = race->readers; each < race->readers + race->count; each++) {
    *DK_BUFFER_PUSH(&each->truths, const char *) =
        dk_arena_copy_string(&race->arena, ask(each, &lines));
  }
}

dk_race *dk_race_start(dk_client *client, const dk_question *questions, size_t count) {
  dk_race *race = dk_allocate(1, sizeof *race);
  race->client = client;
  race->count = count;
  race->readers = DK_ARENA_NEW(&race->arena, reader, count);
  for (size_t i = 0; i < count; i++) {
    race->readers[i].race = race;
    race->readers[i].question = &questions[i];
  }
  record_truths(race);
  for (reader *each = race->readers; each < race->readers + count; each++) {
    each->thread = dk_thread_start("reader", keep_asking, each);
    while (each->calls == 0) {
      sched_yield();
    }
  }
  return race;
}

void dk_race_begin_step(dk_race *race) {
  race->steps_begun++;
}

void dk_race_end_step(dk_race *race) {
  race->steps_ended++;
  record_truths(race);
}

static bool is_failure(const char *lines) {
  return dk_bytes_start_with(dk_bytes_of_string(lines), dk_bytes_of_string(FAILURE));
}

/* Returns the line at `*rest`, and moves on unless it is a failure. Empty after the last. */
static dk_bytes take_line(const char **rest) {
  const dk_bytes line = dk_bytes_of(*rest, strcspn(*rest, "\n"));
  if (**rest != '\0' && !is_failure(*rest)) {
    *rest += line.size + 1;
  }
  return line;
}

static void check(const reader *asker, const sighting *seen) {
  const size_t steps = seen->last_step - seen->first_step + 1;
  DK_AUTO_FREE const char **truths = (const char **)dk_allocate(steps, sizeof *truths);
  for (size_t i = 0; i < steps; i++) {
    truths[i] = DK_BUFFER_ITEMS(&asker->truths, const char *)[seen->first_step + i];
  }
  const char *rest = seen->lines;
  do {
    const dk_bytes line = take_line(&rest);
    DK_AUTO_BUFFER message = {};
    dk_buffer_printf(&message, "%s of %s in steps %zu to %zu gave\n%.*s\nand not one of",
                     asker->question->name, asker->question->subject, seen->first_step,
                     seen->last_step, (int)line.size, (const char *)line.data);
    bool was_true = false;
    for (size_t i = 0; i < steps; i++) {
      const dk_bytes truth = take_line(&truths[i]);
      was_true |= dk_bytes_equal(line, truth);
      dk_buffer_printf(&message, "\n%.*s", (int)truth.size, (const char *)truth.data);
    }
    if (!was_true) {
      dk_test_fail(__FILE__, __LINE__, dk_buffer_string(&message));
    }
  } while (*rest != '\0' && !is_failure(rest));
}

/* A question whose answer no step changes, or that always fails, would prove nothing. */
static void expect_truth_to_have_changed(const reader *asker) {
  const char *const *truths = DK_BUFFER_ITEMS(&asker->truths, const char *);
  size_t changes = 0;
  for (size_t step = 1; step < DK_BUFFER_COUNT(&asker->truths, const char *); step++) {
    changes += !is_failure(truths[step]) && strcmp(truths[step], truths[step - 1]) != 0;
  }
  if (changes == 0) {
    dk_test_fail(__FILE__, __LINE__, asker->question->name);
  }
}

void dk_race_finish(dk_race *race) {
  race->over = true;
  reader *const end = race->readers + race->count;
  for (reader *each = race->readers; each < end; each++) {
    pthread_join(each->thread, nullptr);
  }
  for (reader *each = race->readers; each < end; each++) {
    expect_truth_to_have_changed(each);
    for (size_t i = 0; i < DK_BUFFER_COUNT(&each->sightings, sighting); i++) {
      check(each, &DK_BUFFER_ITEMS(&each->sightings, sighting)[i]);
    }
    dk_arena_free(&each->arena);
    dk_buffer_free(&each->sightings);
    dk_buffer_free(&each->truths);
  }
  dk_arena_free(&race->arena);
  free(race);
}
