#include "measure/payload.h"

#include <string.h>

#include "base/random.h"

enum { WORD_BYTES = sizeof(uint32_t), STAMP_WORDS = 4096 / WORD_BYTES };

struct payload payload_of(uint64_t key, uint32_t iteration)
{
    uint64_t bits = random_mix(key + 1);
    /* The stamp grows by one, so that even a payload of one byte changes with every iteration. */
    return (struct payload){(uint32_t)(bits >> 32) | 1, (uint32_t)bits, iteration + 1};
}

struct payload payload_sum(struct payload a, struct payload b)
{
    return (struct payload){a.slope + b.slope, a.base + b.base, a.stamp + b.stamp};
}

static inline uint32_t plain_word(struct payload payload, size_t index)
{
    return payload.base + payload.slope * (uint32_t)index;
}

/* The last word may be cut short. */
static size_t word_bytes(size_t size_bytes, size_t index)
{
    return MIN(size_bytes - index * WORD_BYTES, (size_t)WORD_BYTES);
}

static size_t last_word(size_t size_bytes)
{
    return (size_bytes - 1) / WORD_BYTES;
}

static void stamp_word(char *bytes, size_t size_bytes, struct payload payload, size_t index)
{
    uint32_t word = plain_word(payload, index) + payload.stamp;
    memcpy(bytes + index * WORD_BYTES, &word, word_bytes(size_bytes, index));
}

static bool is_stamped(const char *bytes, size_t size_bytes, struct payload payload, size_t index)
{
    uint32_t word = plain_word(payload, index) + payload.stamp;
    return memcmp(bytes + index * WORD_BYTES, &word, word_bytes(size_bytes, index)) == 0;
}

void payload_stamp(void *buffer, size_t size_bytes, struct payload payload)
{
    if (size_bytes == 0)
        return;
    for (size_t index = 0; index < last_word(size_bytes); index += STAMP_WORDS)
        stamp_word(buffer, size_bytes, payload, index);
    stamp_word(buffer, size_bytes, payload, last_word(size_bytes));
}

VECTOR_CLONES void payload_fill(void *buffer, size_t size_bytes, struct payload payload)
{
    uint32_t word = payload.base;
    for (size_t index = 0; index < size_bytes / WORD_BYTES; index++, word += payload.slope)
        memcpy((char *)buffer + index * WORD_BYTES, &word, WORD_BYTES);
    payload_stamp(buffer, size_bytes, payload);
}

VECTOR_CLONES bool payload_check(const void *buffer, size_t size_bytes, struct payload payload)
{
    if (size_bytes == 0)
        return true;
    size_t last = last_word(size_bytes);
    uint32_t differences = !is_stamped(buffer, size_bytes, payload, last);
    for (size_t first = 0; first < last; first += STAMP_WORDS) {
        differences |= !is_stamped(buffer, size_bytes, payload, first);
        size_t end = MIN(first + STAMP_WORDS, last);
        uint32_t expected = plain_word(payload, first + 1);
        for (size_t index = first + 1; index < end; index++, expected += payload.slope) {
            uint32_t word;
            memcpy(&word, (const char *)buffer + index * WORD_BYTES, WORD_BYTES);
            differences |= word ^ expected;
        }
    }
    return differences == 0;
}
