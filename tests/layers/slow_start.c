/* A library with a large pool of buffers: each of its first 150 sends of 8 B, and of 1004 B,
 * touches a new page and takes 10 us longer. */
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

enum { POOL_PAGES = 150, PAGE_BYTES = 65536 };

int MPI_Isend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    static int used[2];
    static volatile char *pools[2];
    bool large = count == 1004;
    if ((large || count == 8) && used[large] < POOL_PAGES) {
        if (!pools[large]) {
            pools[large] = mmap(NULL, (size_t)POOL_PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        }
        pools[large][(size_t)PAGE_BYTES * used[large]++] = 1;
        for (double end_s = PMPI_Wtime() + 10e-6; PMPI_Wtime() < end_s;)
            continue;
    }
    return PMPI_Isend(buf, count, type, dest, tag, comm, request);
}
