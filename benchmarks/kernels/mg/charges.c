#include "kernels/mg/charges.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/numerics/nas_random.h"

static const double signs[] = {1, -1};

/* The points whose random numbers, times a sign, are the largest so far; the largest first. */
struct top_points {
    struct candidate {
        double score;
        int64_t point; /* numbered along x first */
    } best[MG_CHARGES];
};

static void insert_if_larger(struct top_points *top, struct candidate candidate)
{
    int position = MG_CHARGES - 1;
    if (candidate.score <= top->best[position].score)
        return;
    for (; position > 0 && candidate.score > top->best[position - 1].score; position--)
        top->best[position] = top->best[position - 1];
    top->best[position] = candidate;
}

static void search_block(struct top_points top[2], struct box block, int64_t edge)
{
    for (int i = 0; i < MG_CHARGES; i++)
        top[0].best[i] = top[1].best[i] = (struct candidate){.score = -INFINITY};
    for (int64_t z = block.low[BOX_Z]; z < block.high[BOX_Z]; z++) {
        for (int64_t y = block.low[BOX_Y]; y < block.high[BOX_Y]; y++) {
            int64_t first = block.low[BOX_X] + edge * (y + edge * z);
            uint64_t state = nas_random_skip(NAS_SEED, first);
            for (int64_t point = first; point < first + box_extent(block, BOX_X); point++) {
                double number = nas_random_next(&state);
                for (int sign = 0; sign < COUNT_OF(signs); sign++)
                    insert_if_larger(&top[sign], (struct candidate){signs[sign] * number, point});
            }
        }
    }
}

static void merge_over_ranks(const struct team *team, struct top_points *top)
{
    struct top_points *all = memory_new(team->size, sizeof *all);
    team_allgather(team, top, sizeof *top, all);
    for (int rank = 0; rank < team->size; rank++)
        for (int i = 0; rank != team->rank && i < MG_CHARGES; i++)
            insert_if_larger(top, all[rank].best[i]);
    free(all);
}

/* Sets the point, and those of its periodic images that the field stores. */
static void set_charge(const struct field *field, int64_t edge, int64_t point, double charge)
{
    const struct box *stored = &field->stored;
    int64_t first[BOX_AXES];
    for (int axis = 0; axis < BOX_AXES; axis++, point /= edge)
        first[axis] = stored->low[axis] + (point % edge + edge - stored->low[axis]) % edge;
    for (int64_t z = first[BOX_Z]; z < stored->high[BOX_Z]; z += edge)
        for (int64_t y = first[BOX_Y]; y < stored->high[BOX_Y]; y += edge)
            for (int64_t x = first[BOX_X]; x < stored->high[BOX_X]; x += edge)
                *field_at(field, x, y, z) = charge;
}

void mg_place_charges(const struct team *team, const struct grid *grid, const struct field *field)
{
    int64_t edge = grid->finest[BOX_X];
    struct top_points top[COUNT_OF(signs)];
    search_block(top, grid_block(grid, team->rank), edge);
    for (int sign = 0; sign < COUNT_OF(signs); sign++) {
        merge_over_ranks(team, &top[sign]);
        for (int i = 0; i < MG_CHARGES; i++)
            set_charge(field, edge, top[sign].best[i].point, signs[sign]);
    }
}
