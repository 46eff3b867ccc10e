/* Spoils one one-sided call of each process: the FAULT_AT-th, counted from 1. FAULT is `lost` for a
 * call that does nothing, `misplaced` for one that lands a word too far, `unfetched` or `unswapped`
 * for a compare-and-swap that does half its job, or `refused` for a library that creates no window.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool is_due(const char *name)
{
    static long calls;
    const char *fault = getenv("FAULT"), *when = getenv("FAULT_AT");
    return fault && when && strcmp(fault, name) == 0 && ++calls == strtol(when, NULL, 10);
}

static void spoil(int *target, MPI_Aint *at)
{
    if (is_due("lost"))
        *target = MPI_PROC_NULL;
    if (is_due("misplaced"))
        *at += sizeof(double);
}

int MPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
            int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
            MPI_Win win)
{
    spoil(&target_rank, &target_disp);
    return PMPI_Put(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                    target_count, target_datatype, win);
}

int MPI_Get(void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
            MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win)
{
    spoil(&target_rank, &target_disp);
    return PMPI_Get(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                    target_count, target_datatype, win);
}

int MPI_Accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win)
{
    spoil(&target_rank, &target_disp);
    return PMPI_Accumulate(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                           target_count, target_datatype, op, win);
}

int MPI_Compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                         MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win)
{
    static uint64_t elsewhere;
    if (is_due("unfetched"))
        result_addr = &elsewhere;
    if (is_due("unswapped"))
        origin_addr = compare_addr;
    return PMPI_Compare_and_swap(origin_addr, compare_addr, result_addr, datatype, target_rank,
                                 target_disp, win);
}

int MPI_Win_create(void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                   MPI_Win *win)
{
    const char *fault = getenv("FAULT");
    if (!fault || strcmp(fault, "refused") != 0)
        return PMPI_Win_create(base, size, disp_unit, info, comm, win);
    MPI_Comm_call_errhandler(comm, MPI_ERR_WIN);
    return MPI_ERR_WIN;
}
