// Rounds rows of floats to int8, for a product of two such matrices.
//
// A few of a row's numbers are far larger than the rest, and with one scale for the row the rest would round
// to almost nothing. So a Hadamard transform first spreads each number over the row. It is orthogonal, and
// weights and inputs both go through it, so their product is unchanged.

#include "kernels.h"

enum { LARGEST = 127 };

typedef int8_t bytes __attribute__((vector_size(LANES), aligned(1), may_alias));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));

// Sign bits that are fixed but look random. Without them, the transform gathers a row's mean in one number.
INLINE ints signs_from(long first) {
    words hash = (words)(lane_numbers() + (int)first) * 0x9E3779B1;
    return (ints)((hash ^ hash >> 15) * 0x85EBCA6B) & INT32_MIN;
}

// Transforms each `block` of a row's `count` vectors. That makes the row sqrt(block * LANES) times as long.
INLINE void transform(const floats *row, const ints *signs, floats *result, long count, long block) {
    for (long k = 0; k < count; k++) {
        floats x = (floats)((ints)row[k] ^ signs[k]);
        UNROLLED for (int gap = 1; gap < LANES; gap *= 2)
            x = __builtin_shuffle(x, lane_numbers() ^ gap) + x * to_floats(((lane_numbers() & gap) != 0) | 1);
        result[k] = x;
    }
    for (long gap = 1; gap < block; gap *= 2)
        for (long pair = 0; pair < count / 2; pair++) {
            long k = pair + (pair & -gap);
            floats low = result[k], high = result[k + gap];
            result[k] = low + high, result[k + gap] = low - high;
        }
}

// Gives each row's int8 numbers, their scale and their sum. `size` is a multiple of LANES.
void quantise(const float *x, int8_t *whole, float *scales, int32_t *totals, long rows, long size,
              long threads) {
    long count = size / LANES, block = count & -count;  // the largest power of two that divides it
    ints signs[count] __attribute__((aligned(64)));
    for (long k = 0; k < count; k++) signs[k] = signs_from(k * LANES);
    EACH_ROW {
        floats spread_out[count] __attribute__((aligned(64))), largest = all(SMALLEST);
        transform((const floats *)(x + row * size), signs, spread_out, count, block);
        for (long k = 0; k < count; k++) largest = larger_magnitude(largest, spread_out[k]);
        UNROLLED for (int gap = 1; gap < LANES; gap *= 2)
            largest = larger_magnitude(largest, __builtin_shuffle(largest, lane_numbers() ^ gap));
        floats factor = (float)LARGEST / largest;
        ints total = {0};
        for (long k = 0; k < count; k++) {
            ints numbers = rounded(spread_out[k] * factor);
            ((bytes *)(whole + row * size))[k] = __builtin_convertvector(numbers, bytes);
            total += numbers;
        }
        scales[row] = largest[0] / LARGEST / sqrtf(block * LANES);
        totals[row] = sum_of(to_floats(total));
    }
}
