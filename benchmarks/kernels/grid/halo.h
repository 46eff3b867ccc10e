/* A field whose halo the exchange fills. */
#pragma once

#include "kernels/driver/kernel.h"
#include "kernels/grid/grid.h"

struct halo {
    struct field field;
    size_t size_bytes;
    struct exchange_plan *plan;
    struct grid_transfer *self_copies; /* periodic images of this rank's own points */
    int self_copy_count;
};

/* Whether every rank has a part of the grid; otherwise sets the error. */
bool halo_check_grid(const struct kernel_context *context, const struct grid *grid);

/* Collective. False on every rank, with the error set, if there is no room. */
bool halo_create(struct halo *halo, const struct kernel_context *context, const struct grid *grid,
                 struct grid_need need);

/* Also accepts a zeroed halo that was never created. */
void halo_free(struct halo *halo);

/* Zeroes the block and the halo. */
void halo_clear(struct halo *halo);

/* Collective. After the start, the halo is filled along the axes that are not divided over ranks,
 * so work on a grid_interior may begin. The rest of it is filled by the finish. */
void halo_start(struct halo *halo);
void halo_finish(struct halo *halo);
