#include "micro/traffic/data.h"

#include <string.h>

#include "base/random.h"
#include "measure/payload.h"

size_t traffic_block_extent(size_t item_bytes, size_t count, size_t slot_bytes)
{
    return count == 0 ? 0 : (count - 1) * slot_bytes + item_bytes;
}

static void *item_at(const struct traffic_block *block, size_t item)
{
    return block->start + (block->slot_of ? block->slot_of[item] : item) * block->slot_bytes;
}

static uint64_t key_of(const struct traffic_data *data, size_t item)
{
    return random_mix(data->key) + item;
}

/* An accumulate adds the same positive integers every time, and the iteration's number to the last
 * of each item. Sums stay exact, and a lost or repeated transfer shows in every element. */
static inline double addend(uint32_t base, size_t index)
{
    return (double)(int32_t)(((base + (uint32_t)index * 0x9e3779b1U) >> 12) + 1);
}

static uint32_t base_of(const struct traffic_data *data, size_t item)
{
    return (uint32_t)random_mix(key_of(data, item));
}

VECTOR_CLONES static bool sums_match(const double *sums, size_t count, uint32_t base,
                                     double iterations)
{
    int64_t wrong =
        sums[count - 1] != iterations * addend(base, count - 1) + iterations * (iterations + 1) / 2;
    for (size_t i = 0; i < count - 1; i++)
        wrong |= sums[i] != iterations * addend(base, i);
    return !wrong;
}

void traffic_data_fill(const struct traffic_block *source, const struct traffic_data *data)
{
    /* The gaps are not zero, so that copying them shows. */
    if (source->slot_bytes > source->item_bytes)
        memset(source->start, 0x55,
               traffic_block_extent(source->item_bytes, source->count, source->slot_bytes));
    for (size_t item = 0; item < source->count; item++) {
        if (data->adds) {
            double *addends = item_at(source, item);
            uint32_t base = base_of(data, item);
            for (size_t i = 0; i < source->item_bytes / sizeof(double); i++)
                addends[i] = addend(base, i);
        } else {
            payload_fill(item_at(source, item), source->item_bytes,
                         payload_of(key_of(data, item), data->iterations));
        }
    }
}

void traffic_data_stamp(const struct traffic_block *source, const struct traffic_data *data)
{
    for (size_t item = 0; source->item_bytes > 0 && item < source->count; item++) {
        if (data->adds) {
            size_t last = source->item_bytes / sizeof(double) - 1;
            ((double *)item_at(source, item))[last] =
                addend(base_of(data, item), last) + data->iterations;
        } else {
            payload_stamp(item_at(source, item), source->item_bytes,
                          payload_of(key_of(data, item), data->iterations));
        }
    }
}

static bool gaps_are_zero(const struct traffic_block *block)
{
    char seen = 0;
    for (size_t slot = 0; slot + 1 < block->count; slot++)
        for (size_t at = block->item_bytes; at < block->slot_bytes; at++)
            seen |= block->start[slot * block->slot_bytes + at];
    return seen == 0;
}

bool traffic_data_check(const struct traffic_block *destination, const struct traffic_data *data)
{
    size_t item_bytes = destination->item_bytes;
    for (size_t item = 0; item_bytes > 0 && item < destination->count; item++) {
        const void *bytes = item_at(destination, item);
        if (data->adds ? !sums_match(bytes, item_bytes / sizeof(double), base_of(data, item),
                                     data->iterations)
                       : !payload_check(bytes, item_bytes,
                                        payload_of(key_of(data, item), data->iterations)))
            return false;
    }
    /* Reading the gaps evicts the data from the caches, so it is done only in iterations 1, 2, 4, 8
     * and so on. A stray write stays there until it is found. */
    bool power_of_two = (data->iterations & (data->iterations - 1)) == 0;
    return !power_of_two || gaps_are_zero(destination);
}

/* A word after so many operations. It uses all its bits, and no two steps are the same. */
static uint64_t word_after(const struct traffic_data *data, size_t item, uint32_t operations)
{
    return operations == 0 ? 0 : random_mix(random_mix(key_of(data, item)) + operations);
}

void traffic_data_stamp_atomics(const struct traffic_block *origin, const struct traffic_data *data,
                                enum rma_kind kind)
{
    for (size_t item = 0; item < origin->count; item++) {
        uint64_t before = word_after(data, item, data->iterations - 1);
        uint64_t after = word_after(data, item, data->iterations);
        *(struct rma_atomic *)item_at(origin, item) =
            (struct rma_atomic){.operand = kind == RMA_FETCH_AND_OP ? after - before : after,
                                .compare = before,
                                .fetched = ~before};
    }
}

bool traffic_data_check_fetched(const struct traffic_block *origin, const struct traffic_data *data)
{
    for (size_t item = 0; item < origin->count; item++) {
        const struct rma_atomic *atomic = item_at(origin, item);
        if (atomic->fetched != word_after(data, item, data->iterations - 1))
            return false;
    }
    return true;
}

bool traffic_data_check_words(const struct traffic_block *target, const struct traffic_data *data)
{
    for (size_t item = 0; item < target->count; item++)
        if (*(const uint64_t *)item_at(target, item) != word_after(data, item, data->iterations))
            return false;
    return gaps_are_zero(target);
}
