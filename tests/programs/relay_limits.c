/* The relay at its limits. The argument names the scenario:
 *
 *     flood    a million operations in an epoch, to a late target; prints how much memory grew
 *     full     asks for more than /dev/shm holds, prints the reason, and carries on
 *     killed   the last rank is killed while the others wait for it
 *     huge     moves more than 2 GiB in one operation */
#include <signal.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "relay_setup.h"
#include "runtime/clock.h"

enum { OPERATIONS = 1000000, WIDTH = 8, CELLS = 1000 * WIDTH, LATE_US = 50000 };

static bool has_passed(void *time_us)
{
    return clock_now_us() >= *(double *)time_us;
}

/* The target is inside the relay before it opens the epoch, so it has to keep what arrives. */
static void flood(const struct fixture *fixture)
{
    double *ones = fixture->local, *cells = fixture->base;
    int target = fixture->team->size - 1;
    for (int i = 0; i < WIDTH; i++)
        ones[i] = 1;
    if (fixture->team->rank == target)
        team_wait_until(fixture->team, has_passed, &(double){clock_now_us() + LATE_US});
    rma_open(fixture->window, NULL);
    for (size_t i = 0; fixture->team->rank == 0 && i < OPERATIONS; i++)
        rma_move(fixture->window, RMA_ACCUMULATE, ones, WIDTH * 8, target, i * WIDTH % CELLS * 8,
                 NULL);
    rma_close(fixture->window);
    team_barrier(fixture->team);
    rma_refresh(fixture->window);
    for (int i = 0; fixture->team->rank == target && i < CELLS; i++)
        EXPECT(cells[i] * CELLS == OPERATIONS * WIDTH);
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void run_floods(struct team *world)
{
    long before_kib = peak_kib();
    with_window(world, PROGRESS_NONE, design_of(RMA_FUSED, RMA_AGGREGATE_OFF), CELLS * 8, flood);
    for (int sync = RMA_DEFERRED; sync <= RMA_LOCK; sync++)
        with_window(world, sync % 2 ? PROGRESS_STEAL : PROGRESS_NONE,
                    design_of(sync, RMA_AGGREGATE_ON), CELLS * 8, flood);
    printf("%ld\n", peak_kib() - before_kib);
}

static void ring_of_puts(const struct fixture *fixture)
{
    int rank = fixture->team->rank, size = fixture->team->size;
    *(int *)fixture->local = rank + 1;
    rma_open(fixture->window, NULL);
    rma_move(fixture->window, RMA_PUT, fixture->local, sizeof(int), (rank + 1) % size, 0, NULL);
    rma_close(fixture->window);
    EXPECT(*(int *)fixture->base == (rank + size - 1) % size + 1);
}

/* Only the last rank asks for too much, and every rank must hear of it. */
static void overfill(const struct fixture *fixture)
{
    struct error error = {0};
    bool is_last = fixture->team->rank == fixture->team->size - 1;
    EXPECT(!rma_window_create(fixture->rma, is_last ? 256 * MIB : 8, 0, &error));
    printf("%s: %s\n", error_status_name(error.status), error.reason);
    ring_of_puts(fixture);
}

static void die(const struct fixture *fixture)
{
    ring_of_puts(fixture);
    if (fixture->team->rank == fixture->team->size - 1) {
        puts("dying");
        fflush(stdout);
        raise(SIGKILL);
    }
    ring_of_puts(fixture);
    puts("survived");
}

/* The origin marks one byte in each MiB, so that most of its memory is never allocated. */
static void move_huge(const struct fixture *fixture)
{
    const size_t size_bytes = 2 * GIB + 3 * MIB + 1;
    bool is_target = fixture->team->rank == 1;
    struct error error = {0};
    struct rma_window *window =
        rma_window_create(fixture->rma, is_target ? size_bytes : 0, 0, &error);
    if (!window) {
        printf("skipped: %s\n", error.reason);
        return;
    }
    unsigned char *data = is_target ? rma_window_base(window) : memory_new(size_bytes, 1);
    for (size_t at = 0; !is_target && at < size_bytes; at += MIB)
        data[at] = at / MIB % 251 + 1;
    rma_open(window, NULL);
    if (!is_target)
        rma_move(window, RMA_PUT, data, size_bytes, 1, 0, NULL);
    rma_close(window);
    for (size_t at = 0; at < size_bytes; at += MIB)
        EXPECT(data[at] == at / MIB % 251 + 1);
    if (!is_target)
        free(data);
    rma_window_free(window);
    puts("moved");
}

int main(int argc, char **argv)
{
    struct team *world = begin_job();
    EXPECT(argc == 2);
    struct rma_design design = design_of(RMA_FUSED, RMA_AGGREGATE_ON);
    if (strcmp(argv[1], "flood") == 0)
        run_floods(world);
    else if (strcmp(argv[1], "full") == 0)
        with_window(world, PROGRESS_GHOST, design, 8, overfill);
    else if (strcmp(argv[1], "killed") == 0)
        with_window(world, PROGRESS_STEAL, design, 4 * MIB, die);
    else if (strcmp(argv[1], "huge") == 0)
        with_window(world, PROGRESS_NONE, design, 8, move_huge);
    else
        fatal("unknown scenario: %s", argv[1]);
    return end_job(world);
}
