#include "preload/groups.h"

#include <errno.h>
#include <stdlib.h>

#include "preload/assist.h"
#include "preload/recorder.h"

static struct handles comms, windows;

static int *new_integers(int count)
{
    int *integers = calloc((size_t)count + 1, sizeof *integers);
    if (!integers)
        recorder_fail(ENOMEM);
    return integers;
}

static void append_part(const int *values, int count)
{
    recorder_append(count);
    for (int index = 0; index < count; index++)
        recorder_append(values[index] == MPI_PROC_NULL ? TRACE_NOBODY : values[index]);
}

/* False if a member is not in `whole`. */
static bool append_translated(MPI_Group group, MPI_Group whole, bool with_count)
{
    int size;
    PMPI_Group_size(group, &size);
    int *ranks = new_integers(2 * size);
    if (!ranks)
        return false;
    for (int rank = 0; rank < size; rank++)
        ranks[rank] = rank;
    if (size > 0)
        PMPI_Group_translate_ranks(group, size, ranks, whole, ranks + size);
    if (with_count)
        recorder_append(size);
    bool inside = true;
    for (int rank = 0; rank < size; rank++) {
        recorder_append(ranks[size + rank]);
        inside &= ranks[size + rank] != MPI_UNDEFINED;
    }
    free(ranks);
    return inside;
}

static bool append_members(MPI_Comm comm, int (*get_group)(MPI_Comm, MPI_Group *))
{
    MPI_Group group, world;
    get_group(comm, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    bool inside = append_translated(group, world, true);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return inside;
}

static void append_empty_parts(int count)
{
    while (count-- > 0)
        recorder_append(0);
}

static void append_cartesian(MPI_Comm comm, struct handle *entry)
{
    int count;
    PMPI_Cartdim_get(comm, &count);
    int *sizes = new_integers(3 * count);
    if (!sizes)
        return;
    int *periodic = sizes + count;
    PMPI_Cart_get(comm, count, sizes, periodic, periodic + count);
    recorder_append(count);
    for (int axis = 0; axis < count; axis++)
        recorder_append(periodic[axis] ? -sizes[axis] : sizes[axis]);
    append_empty_parts(2);
    entry->comm.sources = entry->comm.destinations = 2 * count;
    free(sizes);
}

static void append_graph(MPI_Comm comm, bool is_distributed, struct handle *entry)
{
    int in, out, weighted;
    if (is_distributed) {
        PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    } else {
        PMPI_Graph_neighbors_count(comm, entry->comm.rank, &in);
        out = in;
    }
    int *sources = new_integers(2 * (in + out));
    if (!sources)
        return;
    int *destinations = is_distributed ? sources + in : sources, *weights = sources + in + out;
    if (is_distributed)
        PMPI_Dist_graph_neighbors(comm, in, sources, weights, out, destinations, weights + in);
    else
        PMPI_Graph_neighbors(comm, entry->comm.rank, in, sources);
    append_empty_parts(1);
    append_part(sources, in);
    append_part(destinations, out);
    entry->comm.sources = in;
    entry->comm.destinations = out;
    free(sources);
}

/* A handle that was freed unseen, inside a callback, is replaced when it is given out again. */
static struct handle *add_anew(struct handles *handles, uint64_t key)
{
    handles_remove(handles, handles_find(handles, key));
    return recorder_add(handles, key, NULL, &draft.object);
}

static struct handle *add_comm(MPI_Comm made, MPI_Comm model)
{
    struct handle *entry = add_anew(&comms, HANDLE_KEY(made));
    PMPI_Comm_size(model, &entry->comm.size);
    PMPI_Comm_rank(model, &entry->comm.rank);
    return entry;
}

void groups_start(void)
{
    add_comm(MPI_COMM_WORLD, MPI_COMM_WORLD);
    add_comm(MPI_COMM_SELF, MPI_COMM_SELF);
}

static void leave_as_gap(void)
{
    draft = (struct trace_call){.op = TRACE_GAP};
}

void groups_comm_created(MPI_Comm made, MPI_Comm model)
{
    if (made == MPI_COMM_NULL)
        return;
    int is_inter, topology = MPI_UNDEFINED;
    PMPI_Comm_test_inter(model, &is_inter);
    if (!append_members(model, PMPI_Comm_group) ||
        (is_inter && !append_members(model, PMPI_Comm_remote_group))) {
        leave_as_gap();
        return;
    }
    draft.op = TRACE_COMM_CREATE;
    draft.form = made == model ? TRACE_BLOCKING : TRACE_NONBLOCKING;
    struct handle *entry = add_comm(made, model);
    if (is_inter) {
        PMPI_Comm_remote_size(model, &entry->comm.remote_size);
    } else {
        append_empty_parts(1);
        PMPI_Topo_test(model, &topology);
    }
    if (topology == MPI_UNDEFINED) {
        append_empty_parts(3);
    } else if (topology == MPI_CART) {
        draft.number = TRACE_CARTESIAN;
        append_cartesian(model, entry);
    } else {
        draft.number = TRACE_GRAPH;
        append_graph(model, topology == MPI_DIST_GRAPH, entry);
    }
}

void groups_window_created(MPI_Win window, MPI_Comm comm, int64_t unit_bytes, int flags)
{
    assist_pending.windows++;
    if (!append_members(comm, PMPI_Comm_group)) {
        leave_as_gap();
        return;
    }
    append_empty_parts(TRACE_PARTS - 1);
    draft.op = TRACE_WIN_CREATE;
    draft.number = unit_bytes;
    draft.flags = flags;
    add_anew(&windows, HANDLE_KEY(window));
}

static void remove_freed(struct handles *handles, uint64_t key, enum trace_op op)
{
    draft.object = handles_find(handles, key);
    draft.op = draft.object ? op : TRACE_GAP;
    handles_remove(handles, (int32_t)draft.object);
}

void groups_comm_freed(MPI_Comm comm)
{
    remove_freed(&comms, HANDLE_KEY(comm), TRACE_COMM_FREE);
}

void groups_window_freed(MPI_Win window)
{
    assist_pending.windows -= assist_pending.windows > 0;
    remove_freed(&windows, HANDLE_KEY(window), TRACE_WIN_FREE);
}

static const struct handle *use(const struct handles *handles, uint64_t key)
{
    draft.object = handles_find(handles, key);
    if (draft.object)
        return &handles->entries[draft.object];
    recorder_obstruct(TRACE_UNKNOWN_HANDLE);
    return NULL;
}

const struct handle *groups_use_comm(MPI_Comm comm)
{
    return use(&comms, HANDLE_KEY(comm));
}

void groups_use_window(MPI_Win window)
{
    use(&windows, HANDLE_KEY(window));
}

void groups_append_ranks(MPI_Group group, MPI_Win window)
{
    MPI_Group whole;
    PMPI_Win_get_group(window, &whole);
    append_translated(group, whole, false);
    PMPI_Group_free(&whole);
}
