#include "replay/packing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "runtime/clock.h"

enum { LINE_BYTES = 64, LINES_PER_TICK = 1024, LEAST_BYTES = 4 * KIB };

/* A slow rate of writing, so that the work that a packing replaces is nearly always there. */
static const double BYTES_PER_US = 4000;

/* 0 if the step sends nothing from a buffer that was whole before it. */
static double needed_us(const struct step *step)
{
    if (!step->transfer || !step->transfer->out || step->verb == VERB_INIT ||
        step->call->op == TRACE_PSEND || step->call->flags & TRACE_IN_PLACE)
        return 0;
    const struct layout *layout = &step->transfer->sent[SIZES_RECORDED];
    int64_t blocks = layout->block_bytes ? layout->bytes / layout->block_bytes : 0;
    int64_t bytes = MAX(layout->bytes, blocks * LINE_BYTES);
    return bytes < LEAST_BYTES ? 0 : (double)bytes / BYTES_PER_US;
}

static bool only_posts(const struct step *step)
{
    return step->call->form != TRACE_BLOCKING || trace_is_one_sided(step->call->op);
}

static void add(struct packings *packings, int64_t gap, const struct step *step)
{
    if (packings->count == 0 || packings->all[packings->count - 1].step != gap)
        MEMORY_APPEND(packings->all, packings->count,
                      ((struct packing){gap, .first = packings->transfer_count}));
    packings->all[packings->count - 1].count++;
    packings->all[packings->count - 1].time_us += (float)(needed_us(step) / 2);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
    MEMORY_APPEND(packings->transfers, packings->transfer_count, step->transfer);
}

struct packings packing_plan(const struct script *script, double work_scale)
{
    struct packings packings = {0};
    int64_t gap = 0;
    double room_us = 0;
    for (int64_t index = script->untimed_count; index < script->step_count; index++) {
        const struct step *step = &script->steps[index];
        double work_us = work_scale * step->work_us, time_us = needed_us(step);
        if (work_us >= room_us || (time_us > 0 && work_us >= time_us)) {
            gap = index;
            room_us = work_us;
        }
        if (time_us > 0 && time_us <= room_us) {
            add(&packings, gap, step);
            room_us -= time_us;
        }
        if (!only_posts(step))
            room_us = 0;
    }
    MEMORY_APPEND(packings.all, packings.count, ((struct packing){.step = -1}));
    return packings;
}

void packing_free(struct packings *packings)
{
    free(packings->all);
    free(packings->transfers);
}

static double rewrite(const struct transfer *transfer, struct progress *progress)
{
    const struct layout *layout = &transfer->sent[SIZES_RECORDED];
    const int64_t block_bytes = layout->block_bytes ? layout->block_bytes : layout->bytes;
    volatile char *block = transfer->out;
    const char byte = *block;
    double polls_us = 0;
    for (int64_t done = 0, lines = 0; done < layout->bytes;
         done += block_bytes, block += layout->stride_bytes) {
        for (int64_t at = 0; at < block_bytes; at += LINE_BYTES) {
            block[at] = byte;
            if (++lines % LINES_PER_TICK == 0)
                polls_us += progress_tick(progress);
        }
    }
    return polls_us;
}

double packing_run(const struct packings *packings, struct packing *packing,
                   struct progress *progress, progress_step_fn *step, void *context)
{
    double began_us = clock_relaxed_us(), polls_us = 0;
    progress_begin(progress, step, context);
    for (int index = 0; index < packing->count; index++)
        polls_us += rewrite(packings->transfers[packing->first + index], progress);
    progress_end(progress);
    packing->time_us = (float)(clock_relaxed_us() - began_us - polls_us);
    return polls_us;
}
