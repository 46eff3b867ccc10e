/* Sends each bucket's keys to the process that ranks them, in a pipeline.
 *
 * The buckets are cut into one part for each rank and stage. A stage is an all-to-all whose
 * messages hold the sizes of a part's buckets, then their keys. A rank's own keys stay where they
 * are. */
#pragma once

#include "kernels/driver/kernel.h"
#include "kernels/is/ranking.h"

struct is_shuffle;

/* Collective. `totals` are the buckets' sizes over all ranks. Makes room for the messages of the
 * keys that the buckets now hold, of which up to `changes` may later be replaced. NULL on every
 * rank, with the error set, if they do not fit in memory. */
struct is_shuffle *is_shuffle_create(const struct kernel_context *context,
                                     const struct is_buckets *buckets, const int64_t *totals,
                                     int changes, struct is_ranking *ranking);
void is_shuffle_free(struct is_shuffle *shuffle);

/* Zeroes the receive buffers. */
void is_shuffle_clear(struct is_shuffle *shuffle);

int is_shuffle_stages(const struct is_shuffle *shuffle);

/* Collective. Together they redistribute what the buckets hold and fill the ranking: begin, and
 * then advance and rank each stage in turn. Between those two the stage travels, as does the next
 * one. Ranking returns false if this rank did not get the number of keys that `totals` promise. */
void is_shuffle_begin(struct is_shuffle *shuffle, const int64_t *totals);
void is_shuffle_advance(struct is_shuffle *shuffle, int stage);
bool is_shuffle_rank(const struct is_shuffle *shuffle, int stage, const int64_t *totals);
