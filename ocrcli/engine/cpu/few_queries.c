// Attention for a decoding step, whose queries are too few to fill a vector. Scores have keys across the
// lanes, and both products run along the head.

#include "kernels.h"

enum { KEY_BLOCK = 96, GROUP = 3 };  // queries that share each read of a value. Granite has three a key head

typedef floats Weights[KEY_BLOCK / LANES];

// Lane n of the result is the sum of the lanes of vector n.
INLINE floats sums_of(floats x[LANES]) {
    UNROLLED for (int halvings = 1; halvings <= __builtin_ctz(LANES); halvings++) {
        int gap = LANES >> halvings;
        ints own = lane_numbers() + (((lane_numbers() & gap) != 0) & LANES);
        UNROLLED for (int n = 0; n < gap; n++)
            x[n] = __builtin_shuffle(x[n], x[n + gap], own) + __builtin_shuffle(x[n], x[n + gap], own ^ gap);
    }
    return x[0];
}

// A query's scores for LANES keys. Meanwhile `lines` cache lines are fetched for each vector of the query.
INLINE floats score(const float *query, const float *keys, long size, const char **ahead, long lines) {
    floats products[LANES] = {0};
    for (long k = 0; k < size; k += LANES) {
        for (long line = 0; line < lines; line++, *ahead += 64) __builtin_prefetch(*ahead, 0, 2);
        floats part = load(query + k, LANES);
        UNROLLED for (int key = 0; key < LANES; key++)
            products[key] += part * load(keys + key * size + k, LANES);
    }
    return sums_of(products);
}

// Turns a query's scores for `count` keys into weights, and gives the share of its earlier sums that is kept.
INLINE float weigh(Weights scores, long count, int limit, float *highest, float *total) {
    floats best = all(*highest), sum = {0};
    for (int n = 0; n * LANES < count; n++) {
        scores[n] = choose(lane_numbers() + n * LANES < limit, scores[n], all(-INFINITY));
        best = at_least(scores[n], best);
    }
    UNROLLED for (int gap = 1; gap < LANES; gap *= 2)
        best = at_least(__builtin_shuffle(best, lane_numbers() ^ gap), best);
    for (int n = 0; n * LANES < count; n++) sum += scores[n] = power_of_two(scores[n] - best);
    float kept = power_of_two(*highest - best)[0];
    *highest = best[0], *total = *total * kept + sum_of(sum);
    return kept;
}

// Takes the keys from `start` to `end` into an empty state. `queries` are [few, size] and already scaled, and
// each sees the keys before its own `visible`. There are at most LANES, and the size is a multiple of PANEL.
void attend_few(const float *queries, const int32_t *visible, long few, long size, const float *keys,
                const float *values, long start, long end, State *state) {
    long groups = CEIL_DIV(few, GROUP), lines = CEIL_DIV(LANES * LANES / 16, few);
    Weights weights[groups * GROUP] __attribute__((aligned(64)));
    float sums[groups * GROUP][size] __attribute__((aligned(64))), last_keys[LANES * size];
    float kept[LANES + GROUP] = {0}, *highest = (float *)state->highest, *total = (float *)state->total;
    memset(weights, 0, sizeof weights), memset(sums, 0, sizeof sums);
    for (; start < end; start += KEY_BLOCK) {
        long count = MIN(KEY_BLOCK, end - start), whole = count / LANES * LANES;
        const float *block_keys = keys + start * size, *block_values = values + start * size;
        if (whole < count) {  // what lies past the last key may not be read
            memset(last_keys, 0, sizeof last_keys);
            memcpy(last_keys, block_keys + whole * size, (count - whole) * size * sizeof(float));
        }
        const char *ahead = (const char *)block_values;
        for (long key = 0; key < count; key += LANES) {
            const float *from = key < whole ? block_keys + key * size : last_keys;
            // With a constant size, the keys' addresses need no registers.
            for (long i = 0; i < few; i++)
                weights[i][key / LANES] = size == 64 ? score(queries + i * 64, from, 64, &ahead, lines)
                                                     : score(queries + i * size, from, size, &ahead, lines);
        }
        for (long i = 0; i < few; i++)
            kept[i] = weigh(weights[i], count, MIN(count, visible[i] - start), highest + i, total + i);

        ahead = (const char *)(block_keys + count * size);
        long step = CEIL_DIV(sizeof(floats), groups);
        for (long first = 0; first < few; first += GROUP)
            for (long k = 0; k < size; k += PANEL) {
                floats added[GROUP][2] = {0};
                for (long key = 0; key < count; key++, ahead += 2 * step) {
                    __builtin_prefetch(ahead, 0, 2), __builtin_prefetch(ahead + step, 0, 2);
                    const floats *value = (const floats *)(block_values + key * size + k);
                    UNROLLED for (int i = 0; i < GROUP; i++) {
                        floats weight = all(((const float *)weights[first + i])[key]);
                        added[i][0] += weight * value[0], added[i][1] += weight * value[1];
                    }
                }
                UNROLLED for (int i = 0; i < GROUP; i++) {
                    floats *sum = (floats *)(sums[first + i] + k);
                    UNROLLED for (int h = 0; h < 2; h++) sum[h] = sum[h] * kept[first + i] + added[i][h];
                }
            }
    }
    for (long i = 0; i < few; i++)
        for (long k = 0; k < size; k++) state->sums[k][0][i] = sums[i][k];
}
