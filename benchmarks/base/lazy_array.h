/* An array with a huge range of indices, such as all ranks, that takes memory only for the elements
 * that have been used. They start zeroed, and never move. */
#pragma once

#include "base/base.h"

typedef void lazy_array_init_fn(void *element, int64_t index, void *context);

struct lazy_array {
    int64_t recent_index; /* of the last lookup */
    void *recent;
    void **elements; /* in the order of their first use */
    int count;

    size_t element_bytes;
    lazy_array_init_fn *init;
    void *context;
    struct lazy_slot *slots;
    int slot_bits;
};

/* `init` is called for each new element, once that is counted. It may be NULL. */
struct lazy_array lazy_array_create(size_t element_bytes, lazy_array_init_fn *init, void *context);
void lazy_array_free(struct lazy_array *array);

/* lazy_array_at, without its shortcut. */
void *lazy_array_look_up(struct lazy_array *array, int64_t index);

/* The index is not negative. */
static inline void *lazy_array_at(struct lazy_array *array, int64_t index)
{
    return index == array->recent_index ? array->recent : lazy_array_look_up(array, index);
}
