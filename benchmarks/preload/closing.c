#include "preload/closing.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/sites.h"
#include "preload/variables.h"
#include "trace/profile.h"

enum { SITES_SENT = 32, SITES_PRINTED = 5 };

static struct profile own_profile(void)
{
    struct profile profile = {0};
    for (const struct handle *site = sites.entries; site < sites.entries + sites.capacity; site++)
        if (site->used && site->site.calls > 0)
            profile_add(&profile, &(struct profile_row){
                                      sites_describe(site),
                                      {[PROFILE_CALLS] = (double)site->site.calls,
                                       [PROFILE_RECORDED_US] = 1e-3 * (double)site->site.time_ns}});
    profile_sort(&profile);
    return profile;
}

/* Up a binomial tree, each rank passing on its worst sites. */
static void merge_profiles(struct profile *profile, MPI_Comm comm, int rank, int ranks)
{
    static struct profile_row rows[SITES_SENT];
    for (int distance = 1; distance < ranks; distance *= 2) {
        if (rank & distance) {
            PMPI_Send(profile->rows, (int)(MIN(profile->count, SITES_SENT) * sizeof *rows),
                      MPI_BYTE, rank - distance, 0, comm);
            return;
        }
        if (rank + distance >= ranks)
            continue;
        MPI_Status status;
        int bytes;
        PMPI_Recv(rows, sizeof rows, MPI_BYTE, rank + distance, 0, comm, &status);
        PMPI_Get_count(&status, MPI_BYTE, &bytes);
        for (size_t index = 0; index < bytes / sizeof *rows; index++)
            profile_add(profile, &rows[index]);
        profile_sort(profile);
    }
}

/* As one word of a shell command. */
static void print_word(const char *text, const char *ending)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+";
    const char *quote = text[strspn(text, plain)] ? "'" : "";
    fputs(quote, stderr);
    for (; *text; text++)
        fprintf(stderr, *text == '\'' ? "'\\''" : "%c", *text);
    fprintf(stderr, "%s%s", quote, ending);
}

static void print_next(const char *directory, int ranks, bool obstructed)
{
    const char *home = getenv(VARIABLE_HOME);
    if (obstructed)
        fputs("This trace cannot be replayed. For the reason, and every call site:\n  ", stderr);
    else
        fprintf(stderr, "To see how much of this time overlap could save:\n  mpirun -n %d ", ranks);
    print_word(home ? home : ".",
               obstructed ? "/headway-bench describe " : "/headway-bench replay --trace ");
    print_word(directory, obstructed ? "\n" : " --progress none,poll\n");
    if (obstructed)
        return;
    fputs("Or to try every library and setting, with a report:\n  headway run --try-settings "
          "--trace ",
          stderr);
    print_word(directory, "\n");
}

enum { CALLS, ELAPSED_US, INSIDE_US, FILE_BYTES, OBSTRUCTED, SUMS };

static void print_summary(const struct profile *profile, const double sums[SUMS], int ranks)
{
    fprintf(stderr,
            "headway-exec: recorded %.0f calls of %d rank%s in %.0f bytes. A rank ran for %.3f s, "
            "%.1f%% of it in MPI:\n",
            sums[CALLS], ranks, ranks > 1 ? "s" : "", sums[FILE_BYTES],
            1e-6 * sums[ELAPSED_US] / ranks, 100 * sums[INSIDE_US] / sums[ELAPSED_US]);
    for (int index = 0; index < MIN(profile->count, SITES_PRINTED); index++) {
        const struct profile_row *row = &profile->rows[index];
        double percent = 100 * row->values[PROFILE_RECORDED_US] / sums[ELAPSED_US];
        if (index == 0 || percent >= 0.05)
            fprintf(stderr, "  %5.1f%%  %-20s %10.0f calls  at %s+%#llx\n", percent,
                    row->site.function, row->values[PROFILE_CALLS], basename(row->site.module),
                    (long long)row->site.offset);
    }
}

void closing_print(const char *directory, const struct recording *recording)
{
    /* Not a duplicate, which would run the program's attribute callbacks. */
    MPI_Comm comm;
    PMPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
    int rank, ranks, error = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &ranks);

    struct profile profile = own_profile();
    double sums[SUMS], mine[SUMS] = {[ELAPSED_US] = 1e-3 * (double)recording->elapsed_ns,
                                     [FILE_BYTES] = (double)recording->file_bytes,
                                     [OBSTRUCTED] = recording->obstructed};
    for (int64_t index = 0; index < profile.count; index++) {
        mine[CALLS] += profile.rows[index].values[PROFILE_CALLS];
        mine[INSIDE_US] += profile.rows[index].values[PROFILE_RECORDED_US];
    }
    PMPI_Reduce(mine, sums, SUMS, MPI_DOUBLE, MPI_SUM, 0, comm);
    PMPI_Reduce(&recording->error, &error, 1, MPI_INT, MPI_MAX, 0, comm);
    merge_profiles(&profile, comm, rank, ranks);
    PMPI_Comm_free(&comm);

    if (rank == 0 && error) {
        fprintf(stderr,
                "headway-exec: recording stopped early, since the trace in %s could not be "
                "written: %s\n",
                directory, strerror(error));
    } else if (rank == 0) {
        print_summary(&profile, sums, ranks);
        print_next(directory, ranks, sums[OBSTRUCTED] > 0);
    }
    free(profile.rows);
}
