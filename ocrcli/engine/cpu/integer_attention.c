// Attention within one image, with both products in 16-bit integers, which VNNI multiplies twice as fast as
// floats. Every operand keeps 12 bits or more, where bfloat16 has 8. Softmax is in float32.
//
// As in attention.c, queries lie across a vector's lanes.

#include <stdlib.h>

#include "vectors.h"

// KEY_BLOCK products of two numbers up to LARGEST_FACTOR just fit an int32. So does the dot product of two
// vectors that are no longer than LONGEST_VECTOR, whatever their size.
enum { KEY_BLOCK = 128, LARGEST_FACTOR = 4095, LONGEST_VECTOR = 32700 };

typedef int16_t shorts __attribute__((vector_size(2 * LANES)));

// One head's keys and values. `size` is even, and so is the count of values that there is room for.
typedef struct {
    int16_t *keys;    // [places, size]
    float *values;    // [places / 2, size]: of PAIRS: each number beside that of the next place
    float *scales;    // for each of a value's `size` numbers, and then one for all the keys
} Head;

INLINE floats pairs_of(ints low, ints high) { return (floats)((low & 65535) | high << 16); }

// The processor does not fetch rows this far apart by itself.
INLINE void fetch(const float *rows, long count, long size, long step) {
    for (long row = 0; row < count; row++)
        for (long k = 0; k < size; k += 16) __builtin_prefetch(rows + row * step + k, 0, 2);
}

// `keys` and `values` are [places, size], `step` floats apart.
static void quantise_head(const float *keys, const float *values, long places, long size, long step,
                          Head head) {
    floats longest = all(SMALLEST);
    for (const float *key = keys; key < keys + places * step; key += step) {
        floats squares = {0};
        fetch(key + 8 * step, 1, size, step), fetch(key + (values - keys), 1, size, step);
        for (long k = 0; k < size; k += LANES) squares += load(key + k, size - k) * load(key + k, size - k);
        longest = larger_magnitude(longest, all(sum_of(squares)));
    }
    head.scales[size] = sqrtf(longest[0]) / LONGEST_VECTOR;
    float factor = 1 / head.scales[size];
    for (long place = 0; place < places; place++)
        for (long k = 0; k < size; k += LANES) {
            floats scaled = load(keys + place * step + k, size - k) * factor;
            shorts key = __builtin_convertvector(rounded(scaled), shorts);
            if (size - k >= LANES) memcpy(head.keys + place * size + k, &key, sizeof key);
            else memcpy(head.keys + place * size + k, &key, (size - k) * sizeof(int16_t));
        }
    for (long k = 0; k < size; k += LANES) {
        floats largest = all(SMALLEST);
        for (long place = 0; place < places; place++)
            largest = larger_magnitude(largest, load(values + place * step + k, size - k));
        store(head.scales + k, largest / LARGEST_FACTOR, size - k);
        floats factors = LARGEST_FACTOR / largest;
        for (long place = 0; place < places; place += 2) {
            const float *from = values + place * step + k;
            floats low = load(from, size - k), high = load(from + step, place + 1 < places ? size - k : 0);
            floats both = pairs_of(rounded(low * factors), rounded(high * factors));
            store(head.values + place / 2 * size + k, both, size - k);
        }
    }
}

// Lays `count` queries across the lanes as [size / 2, 2] pairs, and gives each one's scale.
static void quantise_queries(const float *queries, long count, long size, long step, floats pairs[][2],
                             floats scales[2]) {
    floats across[size][2];
    memset(across, 0, sizeof across);
    for (long query = 0; query < count; query++)
        for (long k = 0; k < size; k++) ((float *)across[k])[query] = queries[query * step + k];
    for (int h = 0; h < 2; h++) {
        floats squares = all(SMALLEST);
        for (long k = 0; k < size; k++) squares += across[k][h] * across[k][h];
        for (int lane = 0; lane < LANES; lane++) scales[h][lane] = sqrtf(squares[lane]) / LONGEST_VECTOR;
        floats factor = 1 / scales[h];
        for (long k = 0; k < size; k += 2)
            pairs[k / 2][h] = pairs_of(rounded(across[k][h] * factor), rounded(across[k + 1][h] * factor));
    }
}

// Leaves in `sums`, which is [size, 2], what a panel of queries takes from a head's values.
static void attend_panel(floats queries[][2], const floats scales[2], Head head, long places, long size,
                         floats sums[][2]) {
    floats scores[KEY_BLOCK][2] __attribute__((aligned(64)));
    floats highest[2] = {all(-3e38f), all(-3e38f)}, total[2] = {0};
    Ahead nothing = {(const char *)queries};  // to fetch, as a head stays in the cache
    memset(sums, 0, size * sizeof sums[0]);
    for (long start = 0; start < places; start += KEY_BLOCK) {
        long count = MIN(KEY_BLOCK, places - start);
        for (long key = 0; key < count; key += TILE_ROWS) {
            const float *keys = (const float *)(head.keys + (start + key) * size);
            Product product = {keys, size / 2, 1, (const char *)queries, size / 2, nothing};
            multiply(MIN(TILE_ROWS, count - key), 2, PAIRS, product, scores + key);
        }
        floats kept[2], added[2];
        for (int h = 0; h < 2; h++) {
            // Weights are relative to the block's best score, so that a block of small ones keeps its bits.
            floats scale = scales[h] * (head.scales[size] * LOG2_E / sqrtf(size));
            ints best = (ints)scores[0][h], sum = {0};
            for (long key = 1; key < count; key++) best = larger(best, (ints)scores[key][h]);
            floats top = to_floats(best) * scale;
            for (long key = 0; key < count; key += 2) {
                ints weights[2] = {0};
                UNROLLED for (int i = 0; i < 2; i++)
                    if (key + i < count) {
                        floats score = to_floats((ints)scores[key + i][h] - best) * scale;
                        sum += weights[i] = rounded(power_of_two(score) * LARGEST_FACTOR);
                    }
                scores[key / 2][h] = pairs_of(weights[0], weights[1]);
            }
            floats higher = at_least(top, highest[h]);
            kept[h] = power_of_two(highest[h] - higher), added[h] = power_of_two(top - higher);
            highest[h] = higher, total[h] = total[h] * kept[h] + to_floats(sum) * added[h];
        }
        for (long row = 0; row < size; row += TILE_ROWS) {
            int rows = MIN(TILE_ROWS, size - row);
            const float *values = head.values + start / 2 * size + row;
            Product product = {values, 1, size, (const char *)scores, CEIL_DIV(count, 2), nothing};
            Tile block;
            multiply(rows, 2, PAIRS, product, block);
            for (int i = 0; i < rows; i++)
                UNROLLED for (int h = 0; h < 2; h++)
                    sums[row + i][h] = sums[row + i][h] * kept[h] + to_floats((ints)block[i][h]) * added[h];
        }
    }
    for (int h = 0; h < 2; h++) {
        floats share = 1 / total[h];
        for (long k = 0; k < size; k++) sums[k][h] *= share * head.scales[k];
    }
}

// `qkv` is [places, 3, heads, size], and `result` [places, heads, size]. Returns 1 if memory ran out.
long attend_in_integers(const float *qkv, float *result, long places, long heads, long size, long threads) {
    long width = heads * size, step = 3 * width, words = CEIL_DIV(places, 2) * size;
    long head_words = CEIL_DIV(2 * words + size + 1, 16) * 16;  // whole cache lines
    float *memory = aligned_alloc(64, heads * head_words * sizeof(float));
    if (!memory) return 1;
    Head packed[heads];
#pragma omp parallel num_threads(threads)
    {
#pragma omp for schedule(dynamic)
        for (long head = 0; head < heads; head++) {
            float *own = memory + head * head_words;
            packed[head] = (Head){(int16_t *)own, own + words, own + 2 * words};
            const float *keys = qkv + width + head * size;
            quantise_head(keys, keys + width, places, size, step, packed[head]);
        }
#pragma omp for schedule(dynamic, 4) collapse(2)
        for (long head = 0; head < heads; head++)
            for (long first = 0; first < places; first += PANEL) {
                floats queries[size / 2][2] __attribute__((aligned(64))), scales[2];
                floats sums[size][2] __attribute__((aligned(64)));
                long count = MIN(PANEL, places - first);
                quantise_queries(qkv + first * step + head * size, count, size, step, queries, scales);
                fetch(qkv + (first + PANEL) * step + head * size, PANEL, size, step);
                fetch(result + first * width + head * size, count, size, width);
                attend_panel(queries, scales, packed[head], places, size, sums);
                for (long query = 0; query < count; query++)
                    for (long k = 0; k < size; k++)
                        result[(first + query) * width + head * size + k] = ((float *)sums[k])[query];
            }
    }
    free(memory);
    return 0;
}
