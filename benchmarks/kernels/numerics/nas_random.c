#include "kernels/numerics/nas_random.h"

#include <string.h>

uint64_t nas_random_skip(uint64_t state, uint64_t count)
{
    for (uint64_t power = NAS_MULTIPLIER; count; count >>= 1) {
        if (count & 1)
            state = nas_random_multiply(state, power);
        power = nas_random_multiply(power, power);
    }
    return state;
}

/* Sets the state as the leading bits of a mantissa: AVX2 cannot convert 64-bit integers. */
static inline double fraction_of(uint64_t state)
{
    uint64_t bits = UINT64_C(0x3ff) << 52 | state << 6;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value - 1;
}

VECTOR_CLONES void nas_random_fill(uint64_t *state, double *values, size_t count)
{
    enum { LANES = 32 };
    uint64_t powers[LANES], power = 1, x = *state;
    for (int lane = 0; lane < LANES; lane++)
        powers[lane] = power = nas_random_multiply(power, NAS_MULTIPLIER);

    size_t done = 0;
    for (; done + LANES <= count; done += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            values[done + lane] = fraction_of(nas_random_multiply(x, powers[lane]));
        x = nas_random_multiply(x, power);
    }
    for (; done < count; done++)
        values[done] = nas_random_next(&x);
    *state = x;
}
