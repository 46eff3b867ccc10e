/* Counts what may grow with the number of ranks. Each rank prints lines of `counted RANK NAME N`:
 *
 *     calls_R, messages_R          in the busiest bracket of row R, with the instrument's part of
 * it calls_setup, messages_setup  outside all brackets peers                        the ranks that
 * it sent to bytes                        its own, on the heap and in its part of /dev/shm
 *
 * Polls are not counted. The bytes are the most that each place in the program ever held, summed,
 * so that a short-lived array shows too. */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { RANKS_MAX = 4096, PLACES_MAX = 1024, BLOCKS_MAX = 16384, FRAMES = 5 };

static struct counts {
    long calls, messages;
} now, setup, busiest;
static long peers;

static void count_message(int peer)
{
    static bool known[RANKS_MAX];
    now.messages++;
    peers += !known[peer];
    known[peer] = true;
}

/* Every argument of these calls is an integer or a pointer, and none has more than twelve. */
#define TWELVE(type)                                                                               \
    type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l
#define WRAP(name, more)                                                                           \
    int real_##name(TWELVE(intptr_t)) __asm__("PMPI_" #name);                                      \
    int counted_##name(TWELVE(intptr_t)) __asm__("MPI_" #name);                                    \
    int counted_##name(TWELVE(intptr_t))                                                           \
    {                                                                                              \
        now.calls++;                                                                               \
        more;                                                                                      \
        return real_##name(TWELVE());                                                              \
    }
#define MESSAGE(name) WRAP(name, count_message((int)d))
#define CALL(name) WRAP(name, )

/* clang-format off */
MESSAGE(Send) MESSAGE(Isend) MESSAGE(Issend) MESSAGE(Put) MESSAGE(Get) MESSAGE(Accumulate)
CALL(Recv) CALL(Irecv) CALL(Probe)
CALL(Barrier) CALL(Bcast) CALL(Gather) CALL(Allgather) CALL(Alltoall) CALL(Allreduce)
CALL(Ibarrier) CALL(Ibcast) CALL(Ireduce) CALL(Iallgather) CALL(Ialltoall) CALL(Iallreduce)
CALL(Ireduce_scatter_block) CALL(Comm_dup) CALL(Comm_split) CALL(Win_allocate) CALL(Win_free)
CALL(Win_fence) CALL(Win_post) CALL(Win_start) CALL(Win_complete) CALL(Win_wait) CALL(Win_sync)
CALL(Win_flush) CALL(Win_flush_all) CALL(Win_flush_local) CALL(Win_flush_local_all)
    /* clang-format on */

    static void print(const char *name, const char *suffix, long count)
{
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("counted %d %s%s %ld\n", rank, name, suffix, count);
    fflush(stdout);
}

static void end_setup(void)
{
    setup = (struct counts){setup.calls + now.calls, setup.messages + now.messages};
    now = busiest = (struct counts){0};
}

/* measure/bracket.c makes an operator for each row, and reduces a derived type after each bracket.
 */
int MPI_Op_create(MPI_User_function *user_fn, int commute, MPI_Op *op)
{
    end_setup();
    return PMPI_Op_create(user_fn, commute, op);
}

int MPI_Type_get_extent(MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent)
{
    int unused, combiner;
    PMPI_Type_get_envelope(datatype, &unused, &unused, &unused, &combiner);
    if (combiner != MPI_COMBINER_NAMED) {
        busiest.calls = MAX(busiest.calls, now.calls);
        busiest.messages = MAX(busiest.messages, now.messages);
        now = (struct counts){0};
    }
    return PMPI_Type_get_extent(datatype, lb, extent);
}

int MPI_Op_free(MPI_Op *op)
{
    static char row[] = "_0";
    print("calls", row, busiest.calls);
    print("messages", row, busiest.messages);
    row[1]++;
    return PMPI_Op_free(op);
}

static struct place {
    void *frames[FRAMES];
    size_t held_bytes, most_bytes;
} places[PLACES_MAX];

static struct block {
    void *address;
    size_t size_bytes;
    struct place *place;
} blocks[BLOCKS_MAX];

static int place_count, block_count;
static size_t shared_bytes;
static uintptr_t program_begin, program_end;

/* The first object is the program. */
static int find_program(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    (void)context;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
            program_begin = object->dlpi_addr + part->p_vaddr;
            program_end = program_begin + part->p_memsz;
        }
    }
    return 1;
}

__attribute__((constructor)) static void start(void)
{
    dl_iterate_phdr(find_program, NULL);
}

#define BY_PROGRAM                                                                                 \
    ((uintptr_t)__builtin_return_address(0) - program_begin < program_end - program_begin)

__attribute__((noinline)) static void *note(void *address, size_t size_bytes)
{
    if (place_count == PLACES_MAX || block_count == BLOCKS_MAX)
        abort();
    struct place *fresh = &places[place_count], *place = places;
    backtrace(fresh->frames, FRAMES);
    while (memcmp((void *)place->frames, (void *)fresh->frames, sizeof fresh->frames) != 0)
        place++;
    place_count += place == fresh;
    place->held_bytes += size_bytes;
    if (place->held_bytes > place->most_bytes)
        place->most_bytes = place->held_bytes;
    blocks[block_count++] = (struct block){address, size_bytes, place};
    return address;
}

static void forget(const void *address)
{
    for (struct block *block = blocks; block < blocks + block_count; block++) {
        if (block->address == address) {
            block->place->held_bytes -= block->size_bytes;
            *block = blocks[--block_count];
            return;
        }
    }
}

void *real_calloc(size_t count, size_t size_bytes) __asm__("__libc_calloc");
void *real_realloc(void *address, size_t size_bytes) __asm__("__libc_realloc");
void *real_memalign(size_t alignment_bytes, size_t size_bytes) __asm__("__libc_memalign");
void real_free(void *address) __asm__("__libc_free");

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *calloc(size_t count, size_t size_bytes)
{
    void *address = real_calloc(count, size_bytes);
    return BY_PROGRAM ? note(address, count * size_bytes) : address;
}

void *realloc(void *old, size_t size_bytes)
{
    if (!BY_PROGRAM)
        return real_realloc(old, size_bytes);
    forget(old);
    return note(real_realloc(old, size_bytes), size_bytes);
}

void *aligned_alloc(size_t alignment_bytes, size_t size_bytes)
{
    void *address = real_memalign(alignment_bytes, size_bytes);
    return BY_PROGRAM ? note(address, size_bytes) : address;
}

int posix_memalign(void **address, size_t alignment_bytes, size_t size_bytes)
{
    *address = real_memalign(alignment_bytes, size_bytes);
    if (BY_PROGRAM)
        note(*address, size_bytes);
    return *address ? 0 : ENOMEM;
}

void free(void *address)
{
    if (BY_PROGRAM)
        forget(address);
    real_free(address);
}

int posix_fallocate(int file, off_t offset_bytes, off_t size_bytes)
{
    if (BY_PROGRAM && (size_t)size_bytes > shared_bytes)
        shared_bytes = (size_t)size_bytes;
    return fallocate(file, 0, offset_bytes, size_bytes) == 0 ? 0 : errno;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int MPI_Finalize(void)
{
    size_t total_bytes = shared_bytes;
    for (int i = 0; i < place_count; i++)
        total_bytes += places[i].most_bytes;
    end_setup();
    print("calls", "_setup", setup.calls);
    print("messages", "_setup", setup.messages);
    print("peers", "", peers);
    print("bytes", "", (long)total_bytes);
    return PMPI_Finalize();
}
