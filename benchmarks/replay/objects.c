#include "replay/objects.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "trace/assertions.h"

enum { PAGE_BYTES = 4096, PLACES_BYTES = 8 * MIB /* in one rank's window, for all origins */ };

/* To be freed. */
static int *ranks_of(const int64_t *values, int count)
{
    int *ranks = memory_new(count, sizeof *ranks);
    for (int index = 0; index < count; index++)
        ranks[index] = objects_rank_of(values[index]);
    return ranks;
}

MPI_Group objects_subgroup(MPI_Comm comm, const int64_t *ranks, int count)
{
    MPI_Group whole, part;
    int *members = ranks_of(ranks, count);
    MPI_Comm_group(comm, &whole);
    MPI_Group_incl(whole, count, members, &part);
    MPI_Group_free(&whole);
    free(members);
    return part;
}

static void add_cartesian(struct object *object, MPI_Comm plain)
{
    const struct trace_group *parts = &object->group->parts;
    int count = parts->counts[TRACE_DIMENSIONS], *sizes = memory_new(2 * count, sizeof *sizes);
    for (int axis = 0; axis < count; axis++) {
        sizes[axis] = (int)llabs(parts->values[TRACE_DIMENSIONS][axis]);
        sizes[count + axis] = parts->values[TRACE_DIMENSIONS][axis] < 0;
    }
    MPI_Cart_create(plain, count, sizes, sizes + count, false, &object->comm);
    object->sources = memory_new(2 * count, sizeof *object->sources);
    for (int axis = 0; axis < count; axis++)
        MPI_Cart_shift(object->comm, axis, 1, &object->sources[2 * axis],
                       &object->sources[2 * axis + 1]);
    free(sizes);
}

static void add_graph(struct object *object, MPI_Comm plain)
{
    const struct trace_group *parts = &object->group->parts;
    int in = parts->counts[TRACE_SOURCES], out = parts->counts[TRACE_DESTINATIONS];
    int *destinations = ranks_of(parts->values[TRACE_DESTINATIONS], out);
    object->sources = ranks_of(parts->values[TRACE_SOURCES], in);
    /* volatile: GCC takes this constant for an array that is too small. */
    int *volatile unweighted = MPI_UNWEIGHTED;
    MPI_Dist_graph_create_adjacent(plain, in, object->sources, unweighted, out, destinations,
                                   unweighted, MPI_INFO_NULL, false, &object->comm);
    free(destinations);
}

static void create_comm(struct object *object, const struct team *team)
{
    const struct group *group = object->group;
    MPI_Comm plain;
    MPI_Group members =
        objects_subgroup(team->comm, group->parts.values[TRACE_MEMBERS], group->comm.size);
    MPI_Comm_create_group(team->comm, members, 0, &plain);
    MPI_Group_free(&members);

    int64_t topology = group->creation && !group->is_window ? group->creation->number : 0;
    if (group->comm.remote_size > 0) {
        MPI_Intercomm_create(plain, 0, team->comm, group_peer(group, 0), 1, &object->comm);
    } else if (topology == TRACE_CARTESIAN) {
        add_cartesian(object, plain);
    } else if (topology == TRACE_GRAPH) {
        add_graph(object, plain);
    } else {
        object->comm = plain;
        return;
    }
    MPI_Comm_free(&plain);
}

static void measure_window(struct object *object)
{
    int size = object->group->comm.size;
    object->units = memory_new(5 * size, sizeof *object->units);
    object->lowest = object->units + size;
    object->highest = object->lowest + size;
    object->place_bytes = object->highest + size;
    object->earlier_bytes = object->place_bytes + size;
    MPI_Allgather(&object->group->creation->number, 1, MPI_INT64_T, object->units, 1, MPI_INT64_T,
                  object->comm);
    for (int rank = 0; rank < size; rank++)
        object->lowest[rank] = INT64_MAX;
}

/* The object after `previous`, or the first, in an order that all ranks share. Collective calls
 * that are made in it cannot wait for each other in a circle. */
static struct object *next_object(const struct objects *objects, const struct object *previous)
{
    struct object *next = NULL;
    for (struct object *object = objects->all; object < objects->all + objects->count; object++)
        if ((!previous || object->group->identity > previous->group->identity) &&
            (!next || object->group->identity < next->group->identity))
            next = object;
    return next;
}

static struct object *next_window(const struct objects *objects, const struct object *previous)
{
    struct object *next = objects->has_windows ? next_object(objects, previous) : NULL;
    while (next && !next->group->is_window)
        next = next_object(objects, next);
    return next;
}

struct objects objects_create(const struct cursor *end, const struct team *team)
{
    struct objects objects = {memory_new(end->group_count, sizeof *objects.all),
                              .count = end->group_count};
    for (int index = 0; index < objects.count; index++) {
        objects.all[index] = (struct object){&end->groups[index], .window = MPI_WIN_NULL};
        objects.has_windows |= end->groups[index].is_window;
    }
    for (struct object *object = NULL; (object = next_object(&objects, object));) {
        create_comm(object, team);
        if (object->group->is_window)
            measure_window(object);
    }
    return objects;
}

void objects_use(struct object *object, int64_t target, int64_t offset, int64_t bytes)
{
    object->lowest[target] = MIN(object->lowest[target], offset / PAGE_BYTES * PAGE_BYTES);
    object->highest[target] = MAX(object->highest[target], offset + bytes);
}

int32_t objects_reserve_place(struct object *object, int64_t target, int64_t bytes)
{
    int64_t place = object->place_bytes[target], end = place + ROUND_UP(bytes, 8);
    if (end > PLACES_BYTES / object->group->comm.size)
        return -1;
    object->place_bytes[target] = end;
    return (int32_t)place;
}

void objects_charge_making(const struct objects *objects, struct script *script,
                           const struct trace *trace)
{
    for (struct step *step = script->steps; step < script->steps + script->step_count; step++) {
        if (!script_meets(step))
            continue;
        float own_us = trace->events[step->event].time_us, least_us;
        MPI_Allreduce(&own_us, &least_us, 1, MPI_FLOAT, MPI_MIN, objects->all[step->group].comm);
        /* Over an intercommunicator, the least is of the other group. */
        step->gap_us = MIN(own_us, least_us);
        script->gaps_us += step->gap_us;
        script->sites[step->site].values[PROFILE_GAP_US] += step->gap_us;
    }
}

static int64_t half_bytes(const struct object *object, int64_t rank)
{
    return (MAX(object->highest[rank] - object->lowest[rank], 0) / PAGE_BYTES + 1) * PAGE_BYTES;
}

MPI_Aint objects_displacement(const struct object *object, int64_t target, int64_t offset,
                              bool writes)
{
    return offset - object->lowest[target] + (writes ? half_bytes(object, target) : 0);
}

MPI_Aint objects_places_displacement(const struct object *object, int64_t target)
{
    return 2 * half_bytes(object, target) + object->earlier_bytes[target];
}

/* Sets where this rank's places start in each window, and how large its own window is. */
static void lay_out_window(struct object *object)
{
    const struct trace_comm *comm = &object->group->comm;
    MPI_Allreduce(MPI_IN_PLACE, object->lowest, comm->size, MPI_INT64_T, MPI_MIN, object->comm);
    MPI_Allreduce(MPI_IN_PLACE, object->highest, comm->size, MPI_INT64_T, MPI_MAX, object->comm);
    MPI_Scan(object->place_bytes, object->earlier_bytes, comm->size, MPI_INT64_T, MPI_SUM,
             object->comm);
    for (int rank = 0; rank < comm->size; rank++)
        object->earlier_bytes[rank] -= object->place_bytes[rank];
    MPI_Reduce_scatter_block(object->place_bytes, &object->window_bytes, 1, MPI_INT64_T, MPI_SUM,
                             object->comm);
    /* Whole pages, so that the next window of a node starts at one too. */
    object->window_bytes =
        2 * half_bytes(object, comm->rank) + ROUND_UP(object->window_bytes, PAGE_BYTES);
}

static bool is_allocated(const struct object *object)
{
    return object->group->creation->flags & TRACE_ALLOCATED;
}

bool objects_create_windows(struct objects *objects, const struct team *team, struct error *error)
{
    double needed_bytes = 0;
    for (struct object *o = NULL; (o = next_window(objects, o));) {
        lay_out_window(o);
        needed_bytes += (double)o->window_bytes;
    }
    if (!team_fits(team, needed_bytes, error))
        return false;
    for (struct object *o = NULL; (o = next_window(objects, o));) {
        MPI_Aint bytes = o->window_bytes;
        if (is_allocated(o))
            MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, o->comm, &o->memory, &o->window);
        else
            MPI_Win_create(o->memory = memory_buffer(bytes), bytes, 1, MPI_INFO_NULL, o->comm,
                           &o->window);
    }
    return true;
}

void objects_reset_windows(const struct objects *objects, const struct team *team)
{
    team_barrier(team);
    for (struct object *o = NULL; (o = next_window(objects, o));) {
        int64_t bytes = half_bytes(o, o->group->comm.rank);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, o->group->comm.rank, 0, o->window);
        memset(o->memory, OBJECTS_WINDOW_BYTE, bytes);
        memset(o->memory + bytes, 0, o->window_bytes - bytes);
        MPI_Win_unlock(o->group->comm.rank, o->window);
    }
    team_barrier(team);
}

void objects_open_epochs(const struct objects *objects, const struct epoch *epochs)
{
    for (struct object *o = NULL; (o = next_window(objects, o));) {
        const struct epoch *epoch = &epochs[o - objects->all];
        int is_fenced = epoch->is_fenced;
        MPI_Allreduce(MPI_IN_PLACE, &is_fenced, 1, MPI_INT, MPI_MAX, o->comm);
        if (is_fenced)
            MPI_Win_fence(0, o->window);
        if (epoch->lock_all)
            MPI_Win_lock_all(assertions_of_flags(epoch->lock_all->flags), o->window);
    }
}

void objects_close_epochs(const struct objects *objects, const struct epoch *epochs)
{
    for (struct object *o = NULL; (o = next_window(objects, o));) {
        if (epochs[o - objects->all].lock_all)
            MPI_Win_unlock_all(o->window);
        MPI_Barrier(o->comm);
    }
}

void objects_free(struct objects *objects)
{
    for (struct object *o = NULL; (o = next_object(objects, o));) {
        if (o->window != MPI_WIN_NULL) {
            MPI_Win_free(&o->window);
            free(is_allocated(o) ? NULL : o->memory);
        }
        MPI_Comm_free(&o->comm);
        free(o->sources);
        free(o->units);
    }
    free(objects->all);
}
