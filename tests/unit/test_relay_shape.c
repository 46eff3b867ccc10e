#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "rma/relay/wire.h"

enum { SPACE_BYTES = 8192, CASES = 2000 };

/* Gaps are often zero, so that dimensions can merge. */
static void draw_strides(uint64_t *seed, const struct rma_shape *shape, size_t stride_bytes[2])
{
    stride_bytes[0] = shape->segment_bytes + random_below(seed, 2) * 3;
    stride_bytes[1] = stride_bytes[0] * shape->count[0] + random_below(seed, 2) * 5;
}

static struct rma_shape draw_shape(uint64_t *seed)
{
    struct rma_shape shape = {.segment_bytes = 1 + random_below(seed, 70),
                              .count = {1 + random_below(seed, 6), 1 + random_below(seed, 6)}};
    draw_strides(seed, &shape, shape.origin_stride_bytes);
    draw_strides(seed, &shape, shape.target_stride_bytes);
    return shape;
}

static void put_byte_by_byte(const struct rma_shape *shape, const char *origin, char *target)
{
    const size_t *from = shape->origin_stride_bytes, *to = shape->target_stride_bytes;
    for (size_t k = 0; k < shape->count[1]; k++)
        for (size_t j = 0; j < shape->count[0]; j++)
            for (size_t i = 0; i < shape->segment_bytes; i++)
                target[k * to[1] + j * to[0] + i] = origin[k * from[1] + j * from[0] + i];
}

static void simplified_parts_move_each_byte_once(void **state)
{
    (void)state;
    uint64_t seed = 1;
    char origin[SPACE_BYTES];
    for (size_t i = 0; i < SPACE_BYTES; i++)
        origin[i] = (char)(1 + random_below(&seed, 127));
    for (int i = 0; i < CASES; i++) {
        struct rma_shape shape = draw_shape(&seed), simplest = shape_simplest(shape);
        char expected[SPACE_BYTES] = {0}, target[SPACE_BYTES] = {0};
        put_byte_by_byte(&shape, origin, expected);
        size_t limit_bytes = 1 + random_below(&seed, 600), moved_bytes = 0;
        for (size_t index = 0; index < shape_part_count(&simplest, limit_bytes); index++) {
            struct shape_part part = shape_part(&simplest, limit_bytes, index);
            assert_in_range(shape_bytes(&part.shape), 1, limit_bytes);
            moved_bytes += shape_bytes(&part.shape);
            shape_move(RMA_PUT, &part.shape, origin + part.origin_offset_bytes,
                       target + part.target_offset_bytes);
        }
        assert_int_equal(moved_bytes, shape_bytes(&shape));
        assert_memory_equal(target, expected, SPACE_BYTES);
    }
}

static void parts_reach_past_four_gibibytes(void **state)
{
    (void)state;
    struct rma_shape shape = {.segment_bytes = 5 * GIB + 8,
                              .count = {2, 1},
                              .origin_stride_bytes = {6 * GIB},
                              .target_stride_bytes = {7 * GIB}};
    assert_int_equal(shape_part_count(&shape, GIB), 12);
    struct shape_part last = shape_part(&shape, GIB, 11);
    assert_int_equal(shape_bytes(&last.shape), 8);
    assert_int_equal(last.origin_offset_bytes, 11 * GIB);
    assert_int_equal(last.target_offset_bytes, 12 * GIB);
}

static void a_record_keeps_its_largest_offset_and_size(void **state)
{
    (void)state;
    alignas(WIRE_WORD) char message[2 * WIRE_WORD];
    char origin;
    wire_write(message, (struct wire_record){RMA_GET, WIRE_WINDOW_BYTES_MAX, WIRE_INLINE_LONG_BYTES,
                                             NULL, &origin, NULL});
    struct wire_record record = wire_read(message);
    assert_int_equal(record.kind, RMA_GET);
    assert_int_equal(record.offset_bytes, WIRE_WINDOW_BYTES_MAX);
    assert_int_equal(record.size_bytes, WIRE_INLINE_LONG_BYTES);
    assert_null(record.shape);
    assert_ptr_equal(record.data, &origin);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simplified_parts_move_each_byte_once),
        cmocka_unit_test(parts_reach_past_four_gibibytes),
        cmocka_unit_test(a_record_keeps_its_largest_offset_and_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
