/* A hash table with linear probing, at most half full. */
#include "base/lazy_array.h"

#include <stdlib.h>

#include "base/memory.h"

enum { FIRST_SLOT_BITS = 5 };

struct lazy_slot {
    int64_t index;
    void *element; /* NULL in a free slot */
};

struct lazy_array lazy_array_create(size_t element_bytes, lazy_array_init_fn *init, void *context)
{
    return (struct lazy_array){.recent_index = -1,
                               .element_bytes = element_bytes,
                               .init = init,
                               .context = context,
                               .slots = memory_new(1 << FIRST_SLOT_BITS, sizeof(struct lazy_slot)),
                               .slot_bits = FIRST_SLOT_BITS};
}

void lazy_array_free(struct lazy_array *array)
{
    for (int i = 0; i < array->count; i++)
        free(array->elements[i]);
    free((void *)array->elements);
    free(array->slots);
}

/* Multiplying by the golden ratio spreads ranks that are a fixed stride apart. */
static struct lazy_slot *slot_for(const struct lazy_array *array, int64_t index)
{
    size_t mask = ((size_t)1 << array->slot_bits) - 1;
    size_t at = (uint64_t)index * 0x9e3779b97f4a7c15U >> (64 - array->slot_bits);
    while (array->slots[at].element && array->slots[at].index != index)
        at = (at + 1) & mask;
    return &array->slots[at];
}

static void double_slots(struct lazy_array *array)
{
    struct lazy_slot *old = array->slots;
    size_t old_count = (size_t)1 << array->slot_bits++;
    array->slots = memory_new(2 * old_count, sizeof *old);
    for (size_t at = 0; at < old_count; at++)
        if (old[at].element)
            *slot_for(array, old[at].index) = old[at];
    free(old);
}

static void *add(struct lazy_array *array, int64_t index)
{
    if (2 * array->count == 1 << array->slot_bits)
        double_slots(array);
    void *element = memory_new(1, array->element_bytes);
    *slot_for(array, index) = (struct lazy_slot){index, element};
    /* NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion) */
    MEMORY_APPEND(array->elements, array->count, element);
    if (array->init)
        array->init(element, index, array->context);
    return element;
}

void *lazy_array_look_up(struct lazy_array *array, int64_t index)
{
    void *element = slot_for(array, index)->element;
    array->recent = element ? element : add(array, index);
    array->recent_index = index;
    return array->recent;
}
