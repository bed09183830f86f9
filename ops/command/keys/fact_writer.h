/* Writes a file's rows as they came, each with its ids, on a thread of its own. Blocks go round a
 * ring: the caller takes one, reads into it, gets its ids and hands it over, in order; once it is
 * written it can be taken again. */
#pragma once

#include "clients/c/pipeline.h"
#include "ops/command/keys/plan.h"

constexpr size_t DK_FACT_RING_MAX_BLOCKS = 12;

typedef struct dk_fact_writer dk_fact_writer;

#define DK_AUTO_FACT_WRITER DK_CLEANUP(dk_fact_writer_close) dk_fact_writer

/* Opens -o and --rejects. `*writer` is to be closed even after a failure. */
dk_status dk_fact_writer_open(const dk_plan *plan, size_t ring_blocks, dk_fact_writer **writer,
                              dk_error *error);
/* Waits for the next block of the ring. Fails if a write has failed. */
dk_status dk_fact_writer_take(dk_fact_writer *writer, dk_csv_block **block, dk_error *error);
/* The oldest block that was taken and not handed over. */
const dk_csv_block *dk_fact_writer_oldest(const dk_fact_writer *writer);
/* Hands over the next rows of that block, and with the last of them the block. The writer releases
 * the result, which is NULL if the block has no rows. It waits while the writer is behind, and
 * after a block that `dk_csv_block_is_large` until that is written and freed. */
void dk_fact_writer_hand_over(dk_fact_writer *writer, dk_result_part part);
/* Waits for the writes, and puts the files in their places. */
dk_status dk_fact_writer_commit(dk_fact_writer *writer, uint64_t *rejected_rows, dk_error *error);
void dk_fact_writer_close(dk_fact_writer **writer);
