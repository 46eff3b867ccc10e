/* Macros and fatal errors that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error                                                                                             \
    "Headway's checks rely on NaN and infinity: build it without -ffast-math, -ffinite-math-only and -Ofast"
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Of numbers that are not negative. */
#define DIVIDE_UP(number, unit) (((number) + (unit)-1) / (unit))
#define ROUND_UP(number, unit) (DIVIDE_UP(number, unit) * (unit))

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Compiles a hot loop once per instruction set, so that one binary is fast on every node.
 * ThreadSanitizer is not yet running when the loader picks a clone. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define VECTOR_CLONES
#endif

/* Names the values of an enumeration or table, in order; NULL past the last. */
typedef const char *name_fn(int index);

#define NAME_AT(names, index) ((index) >= 0 && (index) < COUNT_OF(names) ? (names)[index] : NULL)

/* Prints the message and ends the whole job. For faults that no row can report. */
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1);

/* Tells the processor that this is a spin loop. */
static inline void spin_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
