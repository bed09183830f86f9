/* Checks that whatever readers are told while a store changes was true at some instant.
 *
 * The main thread changes the store step by step, and after each step asks every question itself,
 * which gives the truth. Meanwhile other threads ask the same questions. Each line that they get
 * must be the truth after a step that overlapped their call, or after the last step before it. */
#pragma once

#include "tests/support/unit.h"

#include <dimkey.h>

/* Appends lines, each of which must be true by itself. A failure stands for every line. */
typedef struct {
  const char *name;
  dk_status (*ask)(dk_client *client, const char *subject, dk_buffer *lines, dk_error *error);
  const char *subject;
} dk_question;

typedef struct dk_race dk_race;

/* Starts a thread for each question. */
dk_race *dk_race_start(dk_client *client, const dk_question *questions, size_t count);
/* `call` must succeed, and change what the questions see at one instant. */
#define DK_RACE_STEP(race, call) (dk_race_begin_step(race), EXPECT_OK(call), dk_race_end_step(race))
void dk_race_begin_step(dk_race *race);
void dk_race_end_step(dk_race *race);
/* Stops the threads, and checks what they were told. */
void dk_race_finish(dk_race *race);
