#include "cli/output/raw.h"

#include <math.h>

void raw_write_header(FILE *file)
{
    fputs("point,rank,round,bracket,total_us,post_us,work_us,test_us,wait_us,late_us\r\n", file);
}

struct destination {
    FILE *file;
    int64_t point;
};

static void write_samples(void *context, int rank, const void *data, int size_bytes)
{
    const struct destination *to = context;
    FILE *file = to->file;
    const struct raw_sample *samples = data, *end = samples + size_bytes / sizeof *samples;
    for (const struct raw_sample *sample = samples; sample < end; sample++) {
        const double *times_us = sample->times_us;
        fprintf(file, "%lld,%d,%d,%s", (long long)to->point, rank, sample->round,
                rounds_bracket_name(sample->bracket));
        for (int index = 0; index < COUNT_OF(sample->times_us); index++)
            fprintf(file, isnan(times_us[index]) ? "," : ",%.3f", times_us[index]);
        fputs("\r\n", file);
    }
}

void raw_write(const struct output *output, const struct team *world, int64_t point,
               const struct instruments *instruments)
{
    team_gather_each(world, instruments->raw,
                     instruments->raw_count * (int)sizeof *instruments->raw, write_samples,
                     &(struct destination){output->file, point});
    if (world->rank == 0)
        output_flush(output);
}
