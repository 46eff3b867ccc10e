/* Runs one rank's part of a script on real windows, and compares its memory with the model. */
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "one_sided_script.h"

enum { WINDOWS = 2, HANDLES = 3 };
enum group_kind { EVERYONE, SYMMETRIC, DIRECTED, PAIRS, GROUP_KINDS };

/* What this rank is doing, for the report of a mismatch or a hang. */
static char case_text[256], position_text[256];

struct runner {
    struct script script;
    struct progress *progress;
    struct rma *rma;
    struct rma_window *window;
    int index, me, epochs;
    unsigned char *memory[AREAS];
    struct graph graphs[GROUP_KINDS];
    struct rma_group *groups[GROUP_KINDS];
    enum group_kind group;
    struct epoch *open;
    bool holds_lock;
    int locked_target;
    struct rma_list **lists; /* by operation of the open epoch */
};

static const char *const area_names[] = {"window (bytes)", "window (numbers)", "local memory",
                                         "heap"};

static void set_position(const struct runner *runner, const char *what)
{
    static const char *const groups[] = {"NULL", "symmetric", "directed", "pairs"};
    snprintf(position_text, sizeof position_text,
             "rank %d of %d, window %d, epoch %d (group %s), %s", runner->me, runner->script.ranks,
             runner->index, runner->epochs, groups[runner->group], what);
}

static void describe(const struct op *op)
{
    static const char *const forms[] = {"contiguous", "strided", "listed", "own store, as a",
                                        "atomic"};
    const struct rma_shape *shape = &op->shape;
    fprintf(stderr,
            "  %s %s by rank %d (%s + %zu) on rank %d (%s + %zu): %zu B x %zu x %zu, strides "
            "%zu, %zu at the origin and %zu, %zu at the target\n",
            forms[op->form], rma_kind_name(op->kind), op->origin, area_names[op->from],
            op->origin_at, op->target, area_names[op->to], op->target_at, shape->segment_bytes,
            shape->count[0], shape->count[1], shape->origin_stride_bytes[0],
            shape->origin_stride_bytes[1], shape->target_stride_bytes[0],
            shape->target_stride_bytes[1]);
}

static void describe_those_at(const struct runner *runner, enum area area, size_t at)
{
    fprintf(stderr, "operations of this epoch that span it (none: stray, early, or older):\n");
    for (size_t i = 0; runner->open && i < runner->open->count; i++) {
        const struct op *op = &runner->open->ops[i];
        const struct rma_shape *shape = &op->shape;
        if ((op->target == runner->me && op->to == area &&
             at - op->target_at < extent_of(shape, shape->target_stride_bytes)) ||
            (op->origin == runner->me && op->from == area &&
             at - op->origin_at < origin_extent_of(op)))
            describe(op);
    }
}

static void compare(const struct runner *runner, enum area area, size_t begin, size_t end)
{
    const unsigned char *real = runner->memory[area];
    const unsigned char *model = model_at(&runner->script, runner->me, area, 0);
    if (memcmp(real + begin, model + begin, end - begin) == 0)
        return;
    size_t first = begin, wrong = 0;
    for (size_t at = begin; at < end; at++)
        if (real[at] != model[at] && wrong++ == 0)
            first = at;
    fprintf(stderr, "MISMATCH: %s\n%s\n", case_text, position_text);
    if (wrong == 0) {
        fprintf(stderr, "the %s was wrong, and became right after the check\n", area_names[area]);
    } else {
        fprintf(stderr, "%zu wrong bytes, from %s + %zu: 0x%02x for 0x%02x\n", wrong,
                area_names[area], first, real[first], model[first]);
        describe_those_at(runner, area, first);
    }
    fatal("memory differs from the model");
}

/* All of this rank's memory, but for the part of the window that a following epoch may be using. */
static void compare_all(const struct runner *runner, const struct epoch *following)
{
    for (int area = 0; area < AREAS; area++) {
        struct span busy = {0, 0};
        if (following && area <= NUMBERS)
            busy = following->used[runner->me][area];
        compare(runner, area, 0, busy.begin);
        compare(runner, area, busy.end, runner->script.area_bytes);
    }
}

/* A rank's ordinary stores: to the model on every rank, and to the real memory on that rank. */
static void store(const struct runner *runner, int rank, enum area area, struct span span,
                  enum area destination, uint64_t key)
{
    unsigned char *model = model_at(&runner->script, rank, area, span.begin);
    fill_random(model, span.end - span.begin, destination, key);
    if (rank == runner->me)
        memcpy(runner->memory[area] + span.begin, model, span.end - span.begin);
}

static struct span origin_span(const struct op *op)
{
    return (struct span){op->origin_at, op->origin_at + origin_extent_of(op)};
}

/* Random operands would fail every comparison, so half of them are given the word's value. */
static void store_operands(const struct runner *runner, const struct op *op)
{
    store(runner, op->origin, op->from, origin_span(op), op->to, op->key);
    if (op->form != ATOMIC || op->key % 2)
        return;
    size_t at = op->origin_at + offsetof(struct rma_atomic, compare);
    const unsigned char *word = model_at(&runner->script, op->target, op->to, op->target_at);
    memcpy(model_at(&runner->script, op->origin, op->from, at), word, sizeof(uint64_t));
    if (op->origin == runner->me)
        memcpy(runner->memory[op->from] + at, word, sizeof(uint64_t));
}

static struct rma_list *list_for(const struct runner *runner, const struct op *op,
                                 size_t offset_bytes)
{
    struct rma_piece *pieces = memory_new(piece_count(op), sizeof *pieces);
    for (size_t i = 0; i < piece_count(op); i++) {
        pieces[i] = piece_at(op, i);
        pieces[i].target_offset_bytes += offset_bytes;
    }
    struct rma_list *list = rma_list_create(runner->window, pieces, piece_count(op));
    free(pieces);
    return list;
}

static void unlock_if_held(struct runner *runner)
{
    if (runner->holds_lock)
        rma_unlock(runner->window);
    runner->holds_lock = false;
}

/* Consecutive operations on one target share a lock. */
static void lock_if_needed(struct runner *runner, int target)
{
    if (!runner->script.locks_targets || (runner->holds_lock && runner->locked_target == target))
        return;
    unlock_if_held(runner);
    bool is_shared = rma_design_of(runner->rma).sync == RMA_LOCK_SHARED;
    rma_lock(runner->window, target, is_shared ? RMA_SHARED : RMA_EXCLUSIVE);
    runner->holds_lock = true;
    runner->locked_target = target;
}

static void start_op(struct runner *runner, size_t index, struct rma_handle *handle)
{
    const struct op *op = &runner->open->ops[index];
    unsigned char *origin = runner->memory[op->from] + op->origin_at;
    size_t offset_bytes = op->to * runner->script.area_bytes + op->target_at;
    lock_if_needed(runner, op->target);
    if (op->after_flush)
        rma_flush(runner->window, op->target);
    switch (op->form) {
    case CONTIGUOUS:
        rma_move(runner->window, op->kind, origin, op->shape.segment_bytes, op->target,
                 offset_bytes, handle);
        break;
    case STRIDED:
        rma_move_strided(runner->window, op->kind, origin, &op->shape, op->target, offset_bytes,
                         handle);
        break;
    case LISTED:
        runner->lists[index] = list_for(runner, op, offset_bytes);
        rma_list_move(runner->lists[index], op->kind, origin, op->target, handle);
        break;
    case OWN_STORE:
        memcpy(runner->memory[op->to] + op->target_at, origin, op->shape.segment_bytes);
        break;
    case ATOMIC:
        rma_atomic(runner->window, op->kind, (struct rma_atomic *)origin, op->target, offset_bytes);
        break;
    }
}

/* Whether this rank is among those picked, and then a time of up to half a millisecond. */
static double draw_delay_us(struct runner *runner, size_t odds)
{
    uint64_t mine = random_mix(random_next(&runner->script.random) + (uint64_t)runner->me);
    return mine % odds == 0 ? 1 + (double)((mine >> 32) % 500) : 0;
}

/* Mostly asleep, so that on a small machine the others get a core on which to help. */
static void compute(const struct runner *runner, double time_us)
{
    progress_begin(runner->progress, rma_step, runner->rma);
    for (int slice = 0; slice < 2; slice++) {
        usleep((useconds_t)(time_us / 2));
        progress_tick(runner->progress);
    }
    progress_end(runner->progress);
}

static void run_ops(struct runner *runner)
{
    struct script *script = &runner->script;
    struct rma_handle handles[HANDLES] = {0};
    const struct epoch *epoch = runner->open;
    runner->lists = memory_new(epoch->count, sizeof(struct rma_list *));
    set_position(runner, "starting operations");
    for (size_t i = 0; i < epoch->count; i++) {
        const struct op *op = &epoch->ops[i];
        bool mine = op->origin == runner->me, seldom = one_in(script, 4 + epoch->count / 8);
        size_t choice = below(script, 2 * HANDLES);
        bool has_handle = script->passive && choice < HANDLES && op->form != ATOMIC;
        struct rma_handle *handle = has_handle ? &handles[choice] : NULL;
        store_operands(runner, op);
        model_apply(script, op);
        if (mine)
            start_op(runner, i, handle);
        if (seldom && mine && script->passive) {
            rma_wait(runner->window, handle);
            set_position(runner, "after rma_wait");
            compare(runner, op->from, origin_span(op).begin, origin_span(op).end);
        }
        /* Once an operation is locally complete, its memory is the origin's again. */
        if (seldom && script->passive)
            store(runner, op->origin, op->from, origin_span(op), BYTES, ~op->key);
        else if (seldom && mine)
            rma_push(runner->window);
    }
    if (one_in(script, 2))
        rma_begin_close(runner->window);
    double work_us = draw_delay_us(runner, 3);
    if (work_us > 0)
        compute(runner, work_us);
    set_position(runner, "waiting for its handles");
    for (int i = 0; script->passive && i < HANDLES; i++)
        rma_wait(runner->window, &handles[i]);
    set_position(runner, "in rma_unlock");
    unlock_if_held(runner);
}

/* A passive window orders nothing between ranks, so its users do. */
static void barrier_if_passive(const struct runner *runner)
{
    if (!runner->script.passive)
        return;
    rma_refresh(runner->window);
    team_barrier(runner->progress->workers);
    rma_refresh(runner->window);
}

/* A change of group under pscw is safe on MPICH only with no post under way: see rma/rma.h. */
static void change_group(struct runner *runner, enum group_kind group)
{
#ifdef MPICH
    if (group != runner->group && rma_design_of(runner->rma).sync == RMA_PSCW)
        team_barrier(runner->progress->workers);
#endif
    runner->group = group;
}

static void open_epoch(struct runner *runner)
{
    struct script *script = &runner->script;
    runner->epochs++;
    change_group(runner, (enum group_kind)below(script, GROUP_KINDS));
    struct epoch *epoch = draw_epoch(script, &runner->graphs[runner->group]);

    /* A late rank would show any operation that touched its window too early. */
    double late_us = draw_delay_us(runner, 2 * (size_t)script->ranks);
    if (late_us > 0) {
        set_position(runner, "late, before rma_open");
        compute(runner, late_us);
        compare_all(runner, NULL);
    }
    for (int rank = 0; rank < script->ranks; rank++)
        for (int area = BYTES; area <= NUMBERS; area++)
            if (runner->epochs == 1 || one_in(script, 3))
                store(runner, rank, area, epoch->used[rank][area], area,
                      random_next(&script->random));

    set_position(runner, "in rma_open");
    runner->open = epoch;
    rma_open(runner->window, runner->groups[runner->group]);
    barrier_if_passive(runner);
    run_ops(runner);
}

/* With `again`, goes straight on to another epoch through rma_next. */
static void close_epoch(struct runner *runner, bool again)
{
    struct script *script = &runner->script;
    struct epoch *following = again ? draw_epoch(script, &runner->graphs[runner->group]) : NULL;
    set_position(runner, again ? "in rma_next" : "in rma_close");
    if (again)
        rma_next(runner->window);
    else if (script->passive && one_in(script, 2))
        for (int target = 0; target < script->ranks; target++)
            rma_flush(runner->window, target);
    else
        rma_close(runner->window);
    barrier_if_passive(runner);

    set_position(runner, again ? "after rma_next" : "after rma_close");
    compare_all(runner, following);
    for (size_t i = 0; i < runner->open->count; i++)
        rma_list_free(runner->lists[i]);
    free(runner->lists);
    /* Spoils the data of any operation that was not really complete. */
    for (int area = LOCAL; area <= HEAP; area++)
        store(runner, runner->me, area, runner->open->used[runner->me][area], BYTES, 0);
    epoch_free(runner->open);
    runner->open = following;
    if (again) {
        runner->epochs++;
        run_ops(runner);
    }
}

static void draw_graph(struct script *script, enum group_kind kind, struct graph *graph)
{
    bool ring = one_in(script, 3);
    for (int a = 0; a < script->ranks; a++) {
        for (int b = 0; b < script->ranks; b++) {
            bool picked =
                ring ? b == (a + 1) % script->ranks : one_in(script, 2 + (size_t)script->ranks / 4);
            if (kind == EVERYONE)
                picked = true;
            else if (kind == PAIRS)
                picked = (a ^ 1) == b;
            graph->edge[a][b] |= picked || (a == b && kind != DIRECTED);
            graph->edge[b][a] |= picked && kind != DIRECTED;
        }
    }
}

static struct rma_group *group_for(const struct runner *runner, enum group_kind kind)
{
    int targets[RANKS_MAX], sources[RANKS_MAX], target_count = 0, source_count = 0;
    for (int rank = runner->script.ranks - 1; rank >= 0; rank--) {
        if (runner->graphs[kind].edge[runner->me][rank] && (kind == DIRECTED || rank != runner->me))
            targets[target_count++] = rank;
        if (runner->graphs[kind].edge[rank][runner->me])
            sources[source_count++] = rank;
    }
    if (kind == DIRECTED)
        return rma_group_create_directed(runner->window, targets, target_count, sources,
                                         source_count);
    return kind == EVERYONE ? NULL : rma_group_create(runner->window, targets, target_count);
}

/* The caller has set the script's parameters, and the fields before `window`. */
static bool runner_set_up(struct runner *runner, struct error *error)
{
    struct script *script = &runner->script;
    size_t area_bytes = script->area_bytes;
    size_t unequal_bytes = one_in(script, 2) ? (size_t)runner->me * 2501 : 0;
    set_position(runner, "in rma_window_create");
    runner->window =
        rma_window_create(runner->rma, 2 * area_bytes + unequal_bytes, area_bytes, error);
    if (!runner->window)
        return false;
    script->without_swaps |= rma_window_refusal(runner->window, RMA_COMPARE_AND_SWAP) != NULL;
    runner->memory[BYTES] = rma_window_base(runner->window);
    runner->memory[NUMBERS] = runner->memory[BYTES] + area_bytes;
    runner->memory[LOCAL] = rma_window_local(runner->window);
    runner->memory[HEAP] = memory_buffer(area_bytes);
    if (((uintptr_t)runner->memory[BYTES] | (uintptr_t)runner->memory[LOCAL]) % 64 != 0)
        fatal("%s: %s: the memory is not aligned", case_text, position_text);

    for (int rank = 0; rank < script->ranks; rank++)
        script->model[rank] = memory_new(AREAS, area_bytes);
    compare_all(runner, NULL);
    for (int kind = 0; kind < GROUP_KINDS; kind++) {
        draw_graph(script, kind, &runner->graphs[kind]);
        runner->groups[kind] = group_for(runner, kind);
    }
    return true;
}

static void runner_tear_down(struct runner *runner)
{
    if (!runner->window)
        return;
    if (runner->open)
        close_epoch(runner, false);
    set_position(runner, "in rma_window_free");
    for (int kind = 0; kind < GROUP_KINDS; kind++)
        rma_group_free(runner->groups[kind]);
    rma_window_free(runner->window);
    free(runner->memory[HEAP]);
    for (int rank = 0; rank < runner->script.ranks; rank++)
        free(runner->script.model[rank]);
}
