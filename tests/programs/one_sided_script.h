/* Random epochs for one_sided_property.c, and the sequential model of what they do.
 *
 * Every rank draws the same script, with the operations of all ranks in it. Within an epoch no two
 * operations conflict; from one epoch to the next they overlap at random. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "rma/rma.h"

enum { RANKS_MAX = 64 };

/* A rank's memory is four areas of one size. The first two are its window. Operations on NUMBERS
 * move only whole doubles with small integer values, whose sums are exact in any order. */
enum area { BYTES, NUMBERS, LOCAL, HEAP, AREAS };
enum form { CONTIGUOUS, STRIDED, LISTED, OWN_STORE, ATOMIC };

struct op {
    enum form form;
    enum rma_kind kind;
    int origin, target;
    enum area from, to;          /* at the origin and at the target */
    size_t origin_at, target_at; /* within those areas */
    struct rma_shape shape;
    uint64_t key;     /* decides its data, and a list's pieces */
    bool after_flush; /* reads back what the operation before it wrote */
};

struct span {
    size_t begin, end;
};

struct epoch {
    struct op *ops;
    size_t count, capacity;
    struct span used[RANKS_MAX][AREAS];
};

struct script {
    uint64_t random;
    int ranks;
    bool passive, locks_targets, without_gets, without_swaps;
    size_t area_bytes;
    unsigned char *model[RANKS_MAX];
};

/* Whether each rank may address each other. */
struct graph {
    bool edge[RANKS_MAX][RANKS_MAX];
};

static size_t below(struct script *script, size_t bound)
{
    return (size_t)random_below(&script->random, bound);
}

static bool one_in(struct script *script, size_t odds)
{
    return below(script, odds) == 0;
}

static size_t unit_of(enum area area)
{
    return area == NUMBERS ? sizeof(double) : 1;
}

/* Thresholds are powers of two, often less a header, so half of the sizes lie close to one. */
static size_t draw_size(struct script *script, size_t most_bytes, size_t unit_bytes)
{
    static const int deviations[] = {0,   0,   0,   -1,  1,   -8,  8,   -16,
                                     -24, -32, -40, -48, -64, -96, -128};
    int bits = 64 - __builtin_clzll(most_bytes | 1);
    int64_t power = (int64_t)1 << below(script, (size_t)bits);
    int64_t size = one_in(script, 2) ? power + deviations[below(script, COUNT_OF(deviations))]
                                     : (int64_t)below(script, 2 * (size_t)power);
    return MIN((size_t)(size < 0 ? power : size), most_bytes) / unit_bytes * unit_bytes;
}

static size_t extent_of(const struct rma_shape *shape, const size_t stride_bytes[2])
{
    if (shape->count[0] == 0 || shape->count[1] == 0)
        return 0;
    return (shape->count[1] - 1) * stride_bytes[1] + (shape->count[0] - 1) * stride_bytes[0] +
           shape->segment_bytes;
}

static void draw_strides(struct script *script, const struct rma_shape *shape, size_t unit_bytes,
                         size_t stride_bytes[2])
{
    /* Sometimes the planes interleave, as in a transpose. */
    int inner = one_in(script, 8);
    size_t gaps[2];
    for (int i = 0; i < 2; i++)
        gaps[i] = one_in(script, 3) ? 0 : draw_size(script, shape->segment_bytes + 16, unit_bytes);
    stride_bytes[inner] = shape->segment_bytes + gaps[0];
    stride_bytes[!inner] = shape->count[inner] * stride_bytes[inner] + gaps[1];
}

static void draw_shape(struct script *script, struct op *op, size_t most_bytes)
{
    size_t unit_bytes = one_in(script, 2) ? sizeof(double) : unit_of(op->to);
    struct rma_shape *shape = &op->shape;
    *shape = (struct rma_shape){draw_size(script, most_bytes, unit_bytes), .count = {1, 1}};
    if (op->form != STRIDED && op->form != LISTED)
        return;
    size_t segments = MIN(most_bytes / MAX(shape->segment_bytes, 1), 2048);
    shape->count[0] = one_in(script, 30) ? 0 : 1 + draw_size(script, segments, 1);
    if (one_in(script, 2))
        shape->count[1] = 1 + draw_size(script, segments / MAX(shape->count[0], 1), 1);
    draw_strides(script, shape, unit_bytes, shape->origin_stride_bytes);
    draw_strides(script, shape, unit_bytes, shape->target_stride_bytes);
}

static size_t piece_count(const struct op *op)
{
    return op->shape.count[0] * op->shape.count[1];
}

/* A list is a shape whose segments land out of order, and in half the cases are ragged. */
static struct rma_piece piece_at(const struct op *op, size_t index)
{
    const struct rma_shape *shape = &op->shape;
    size_t there = index, size_bytes = shape->segment_bytes, unit_bytes = unit_of(op->to);
    if (op->form == LISTED) {
        there = piece_count(op) - 1 - (index + op->key / 2) % piece_count(op);
        if (op->key % 2)
            size_bytes = random_mix(op->key + index) % (size_bytes / unit_bytes + 1) * unit_bytes;
    }
    return (struct rma_piece){
        .origin_offset_bytes = index % shape->count[0] * shape->origin_stride_bytes[0] +
                               index / shape->count[0] * shape->origin_stride_bytes[1],
        .target_offset_bytes = there % shape->count[0] * shape->target_stride_bytes[0] +
                               there / shape->count[0] * shape->target_stride_bytes[1],
        .size_bytes = size_bytes,
    };
}

/* Takes bytes that nothing else in the epoch uses, often right beside the last taken. */
static bool claim(struct script *script, struct span *used, size_t size_bytes, size_t unit_bytes,
                  size_t *at)
{
    size_t alignment_bytes = one_in(script, 2) ? sizeof(double) : unit_bytes;
    *at = (used->end + alignment_bytes - 1) / alignment_bytes * alignment_bytes;
    if (*at + size_bytes > script->area_bytes)
        return false;
    used->end = *at + size_bytes;
    return true;
}

static size_t origin_extent_of(const struct op *op)
{
    return op->form == ATOMIC ? sizeof(struct rma_atomic)
                              : extent_of(&op->shape, op->shape.origin_stride_bytes);
}

/* Gives the operation memory at its origin and adds it, if there is room. */
static bool add_op(struct script *script, struct epoch *epoch, struct op op)
{
    static const enum area origins[] = {LOCAL, LOCAL, LOCAL, HEAP, HEAP, BYTES};
    op.from = origins[below(script, COUNT_OF(origins))];
    op.key = random_next(&script->random);
    size_t unit_bytes = op.form == ATOMIC ? sizeof(uint64_t) : unit_of(op.to);
    if (!claim(script, &epoch->used[op.origin][op.from], origin_extent_of(&op), unit_bytes,
               &op.origin_at))
        return false;
    if (epoch->count == epoch->capacity) {
        epoch->capacity = 2 * epoch->capacity + 64;
        epoch->ops = memory_resize(epoch->ops, epoch->capacity, sizeof op);
    }
    epoch->ops[epoch->count++] = op;
    return true;
}

/* A rank that may address the target, or -1. The rank itself is the rarer choice. */
static int draw_origin(struct script *script, const struct graph *graph, int target)
{
    for (int attempt = 0; attempt < 4 * script->ranks; attempt++) {
        int origin = (int)below(script, (size_t)script->ranks);
        if (graph->edge[origin][target] && (origin != target || one_in(script, 3)))
            return origin;
    }
    return -1;
}

/* On a word of its own, so that what it fetches is known. one_sided_contention.h has the others. */
static void draw_atomic(struct script *script, struct epoch *epoch, const struct graph *graph,
                        int target)
{
    const size_t word_bytes = sizeof(uint64_t);
    struct op op = {.form = ATOMIC, .target = target, .to = BYTES, .shape = {word_bytes, {1, 1}}};
    op.kind = one_in(script, 2) || script->without_swaps ? RMA_FETCH_AND_OP : RMA_COMPARE_AND_SWAP;
    op.origin = draw_origin(script, graph, target);
    if (op.origin >= 0 &&
        claim(script, &epoch->used[target][BYTES], word_bytes, word_bytes, &op.target_at))
        add_op(script, epoch, op);
}

/* Claims part of the target's window, and adds one put, or gets or accumulates that collide. */
static void draw_access(struct script *script, struct epoch *epoch, const struct graph *graph,
                        int target, size_t most_bytes)
{
    static const enum form forms[] = {CONTIGUOUS, CONTIGUOUS, CONTIGUOUS, CONTIGUOUS, CONTIGUOUS,
                                      STRIDED,    STRIDED,    STRIDED,    LISTED,     OWN_STORE};
    if (!script->without_gets && one_in(script, 6)) {
        draw_atomic(script, epoch, graph, target);
        return;
    }
    struct op op = {.target = target, .form = forms[below(script, COUNT_OF(forms))]};
    op.kind = op.form == OWN_STORE ? RMA_PUT : (enum rma_kind)below(script, 3);
    if (op.kind == RMA_GET && script->without_gets)
        op.kind = RMA_PUT;
    op.to = op.kind == RMA_ACCUMULATE || one_in(script, 3) ? NUMBERS : BYTES;
    draw_shape(script, &op, most_bytes);
    size_t extent_bytes = extent_of(&op.shape, op.shape.target_stride_bytes);
    if (!claim(script, &epoch->used[target][op.to], extent_bytes, unit_of(op.to), &op.target_at))
        return;

    size_t copies = op.kind == RMA_PUT ? 1 : 1 + below(script, 3);
    for (size_t copy = 0; copy < copies; copy++) {
        op.origin = op.form == OWN_STORE ? target : draw_origin(script, graph, target);
        if (op.origin < 0 || !add_op(script, epoch, op))
            return;
        if (copy + 1 < copies && one_in(script, 2)) {
            op.form = CONTIGUOUS;
            op.shape = (struct rma_shape){draw_size(script, extent_bytes, unit_of(op.to)),
                                          .count = {1, 1}};
        }
    }
    if (script->passive && op.kind == RMA_PUT && op.form != OWN_STORE && one_in(script, 4) &&
        most_bytes > 64) {
        op.kind = RMA_GET;
        op.after_flush = true;
        add_op(script, epoch, op);
    }
}

/* Empty; a few operations of any size; many of middling size; or a flood that fills queues. */
static struct epoch *draw_epoch(struct script *script, const struct graph *graph)
{
    struct epoch *epoch = memory_new(1, sizeof *epoch);
    size_t ranks = (size_t)script->ranks, accesses = 0, most_bytes = script->area_bytes / 2;
    size_t kind = below(script, 12);
    if (kind == 1) {
        accesses = below(script, script->locks_targets ? 100 : 1500);
        most_bytes = 32;
    } else if (kind >= 2 && kind < 5) {
        accesses = below(script, 24 * ranks);
        most_bytes = 16 * KIB;
    } else if (kind >= 5) {
        accesses = 1 + below(script, 8 * ranks);
    }

    for (size_t rank = 0; rank < ranks; rank++) {
        for (int area = 0; area < AREAS; area++) {
            size_t begin = draw_size(script, script->area_bytes / 4, sizeof(double));
            epoch->used[rank][area] = (struct span){begin, begin};
        }
    }
    bool hot_spot = one_in(script, 4);
    int target = (int)below(script, ranks);
    for (size_t i = 0; i < accesses; i++)
        draw_access(script, epoch, graph, hot_spot ? target : (int)below(script, ranks),
                    most_bytes);
    return epoch;
}

static void epoch_free(struct epoch *epoch)
{
    if (epoch)
        free(epoch->ops);
    free(epoch);
}

static unsigned char *model_at(const struct script *script, int rank, enum area area, size_t at)
{
    return script->model[rank] + area * script->area_bytes + at;
}

/* Fresh contents that suit the area in which they will end up. */
static void fill_random(unsigned char *bytes, size_t size_bytes, enum area destination,
                        uint64_t key)
{
    for (size_t at = 0; at < size_bytes; at += sizeof key) {
        uint64_t word = random_next(&key);
        double number = (double)(word >> 44);
        const void *value = destination == NUMBERS ? (void *)&number : (void *)&word;
        if (size_bytes - at >= sizeof word)
            memcpy(bytes + at, value, sizeof word);
        else
            memcpy(bytes + at, value, size_bytes - at);
    }
}

static void model_apply_atomic(const struct script *script, const struct op *op)
{
    struct rma_atomic *atomic = (void *)model_at(script, op->origin, op->from, op->origin_at);
    uint64_t *word = (void *)model_at(script, op->target, op->to, op->target_at);
    atomic->fetched = *word;
    if (op->kind == RMA_FETCH_AND_OP)
        *word += atomic->operand;
    else if (*word == atomic->compare)
        *word = atomic->operand;
}

static void model_apply(const struct script *script, const struct op *op)
{
    if (op->form == ATOMIC) {
        model_apply_atomic(script, op);
        return;
    }
    for (size_t i = 0; i < piece_count(op); i++) {
        struct rma_piece piece = piece_at(op, i);
        void *here =
            model_at(script, op->origin, op->from, op->origin_at + piece.origin_offset_bytes);
        void *there =
            model_at(script, op->target, op->to, op->target_at + piece.target_offset_bytes);
        if (op->kind == RMA_PUT)
            memcpy(there, here, piece.size_bytes);
        else if (op->kind == RMA_GET)
            memcpy(here, there, piece.size_bytes);
        else
            for (size_t k = 0; k < piece.size_bytes / sizeof(double); k++)
                ((double *)there)[k] += ((double *)here)[k];
    }
}
