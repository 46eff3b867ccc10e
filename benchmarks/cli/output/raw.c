#include "cli/output/raw.h"

#include <math.h>
#include <stdlib.h>

void raw_write_header(FILE *file)
{
    fputs("point,rank,round,bracket,total_us,post_us,work_us,test_us,wait_us,late_us\r\n", file);
}

static void write_samples(FILE *file, int64_t point, int rank, const struct raw_sample *samples,
                          int count)
{
    for (const struct raw_sample *sample = samples; sample < samples + count; sample++) {
        const double *times_us = sample->times_us;
        fprintf(file, "%lld,%d,%d,%s", (long long)point, rank, sample->round,
                rounds_bracket_name(sample->bracket));
        for (int index = 0; index < COUNT_OF(sample->times_us); index++)
            fprintf(file, isnan(times_us[index]) ? "," : ",%.3f", times_us[index]);
        fputs("\r\n", file);
    }
}

/* Ranks send when asked, so that rank 0 never holds more than one rank's samples. */
void raw_write(const struct output *output, const struct team *world, int64_t point,
               const struct instruments *instruments)
{
    const int sample_bytes = sizeof *instruments->raw;
    if (world->rank != 0) {
        team_send_when_asked(world, instruments->raw, instruments->raw_count * sample_bytes);
        return;
    }
    write_samples(output->file, point, 0, instruments->raw, instruments->raw_count);
    for (int rank = 1; rank < world->size; rank++) {
        int size_bytes;
        struct raw_sample *samples = team_ask(world, rank, &size_bytes);
        write_samples(output->file, point, rank, samples, size_bytes / sample_bytes);
        free(samples);
    }
    output_flush(output);
}
