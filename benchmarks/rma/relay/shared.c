#include "rma/relay/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"

/* What each rank tells the others about its part. The file is that of a node's first rank. */
struct part_info {
    size_t size_bytes;
    int process, file;
    ino_t inode;
};

static ino_t inode_of(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 ? status.st_ino : 0;
}

static int create_file(struct error *error)
{
    int file = open("/dev/shm", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        error_skip(error, "cannot create a file in /dev/shm: %s", strerror(errno));
    return file;
}

static int open_file(const struct part_info *owner, struct error *error)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", owner->process, owner->file);
    struct stat status;
    /* In another process namespace the same path is some other file. */
    bool is_ours = stat(path, &status) == 0 && status.st_ino == owner->inode;
    int file = is_ours ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        error_skip(error,
                   "cannot open a node peer's shared memory as %s: the ranks of a node "
                   "must share their process and user namespaces",
                   path);
    return file;
}

static bool reserve(const struct shared *shared, size_t offset_bytes, size_t my_bytes,
                    struct error *error)
{
    /* Refuse at once what cannot fit, instead of filling the file system first. */
    struct statvfs space;
    bool too_large = fstatvfs(shared->file, &space) == 0 && space.f_blocks > 0 &&
                     my_bytes / space.f_frsize > space.f_bavail;
    int code = too_large ? ENOSPC : EINTR;
    while (code == EINTR)
        code = posix_fallocate(shared->file, (off_t)offset_bytes, (off_t)my_bytes);
    return code == 0 ||
           error_skip(error, "/dev/shm cannot hold the %.1f MiB that the ranks of a node need: %s",
                      (double)shared->size_bytes / MIB, strerror(code));
}

/* A file can be in huge pages only where its mapping is aligned to them. */
static void *map_aligned(int file, size_t size_bytes)
{
    const size_t slack_bytes = MEMORY_HUGE_PAGE_BYTES;
    char *room =
        mmap(NULL, size_bytes + slack_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return room;
    size_t skipped_bytes = -(uintptr_t)room % slack_bytes;
    munmap(room, skipped_bytes);
    munmap(room + skipped_bytes + size_bytes, slack_bytes - skipped_bytes);
    return mmap(room + skipped_bytes, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                file, 0);
}

static void map(struct shared *shared, const struct team *team, const struct part_info *infos,
                struct error *error)
{
    void *base = map_aligned(shared->file, shared->size_bytes);
    if (base == MAP_FAILED) {
        error_skip(error, "cannot map %.1f MiB of /dev/shm: %s", (double)shared->size_bytes / MIB,
                   strerror(errno));
        return;
    }
    char *part = shared->base = base;
    for (int node_rank = 0; node_rank < team->node_size; part += infos[node_rank++].size_bytes)
        shared->parts[node_rank] = part;

    /* Each rank reserves and touches its own part, which puts the pages in its NUMA domain. */
    char *mine = shared->parts[team->node_rank];
    size_t my_bytes = infos[team->node_rank].size_bytes;
    if (reserve(shared, (size_t)(mine - shared->base), my_bytes, error))
        memset(mine, 0, my_bytes);
}

bool shared_create(struct shared *shared, const struct team *team, size_t my_bytes,
                   struct error *error)
{
    *shared = (struct shared){
        .parts = memory_new((size_t)team->node_size, sizeof *shared->parts),
        .file = team->node_rank == 0 ? create_file(error) : -1,
    };
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct part_info mine = {
        .size_bytes = ROUND_UP(MAX(my_bytes, 1), page_bytes),
        .process = getpid(),
        .file = shared->file,
        .inode = inode_of(shared->file),
    };
    struct part_info *infos = memory_new((size_t)team->node_size, sizeof *infos);
    team_node_allgather(team, &mine, sizeof mine, infos);
    for (int node_rank = 0; node_rank < team->node_size; node_rank++)
        shared->size_bytes += infos[node_rank].size_bytes;
    if (team->node_rank > 0 && infos[0].file >= 0)
        shared->file = open_file(&infos[0], error);
    if (shared->file >= 0)
        map(shared, team, infos, error);
    free(infos);

    if (team_agree(team, error))
        return true;
    shared_free(shared);
    return false;
}

void shared_free(struct shared *shared)
{
    if (shared->base)
        munmap(shared->base, shared->size_bytes);
    if (shared->file >= 0)
        close(shared->file);
    free(shared->parts);
    *shared = (struct shared){.file = -1};
}
