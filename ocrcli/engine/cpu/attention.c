// Attention for the vision towers, for prompts and for decoding.
//
// Queries lie across a vector's lanes. So keys and values are read as they are stored, at any head size,
// and softmax needs no sum across lanes. A decoding step's few queries would leave most lanes idle, so they
// go to few_queries.c.

#include <stdlib.h>

#include "kernels.h"

enum { KEY_BLOCK = 96, PANELS_AT_ONCE = 4, FEWEST_KEYS_TO_SPLIT = 2 * KEY_BLOCK };
enum { FEW = LANES * 3 / 4 };  // queries. With more, laying them across the lanes is the faster way

typedef floats Scores[KEY_BLOCK][2];

typedef struct {
    const float *queries, *keys, *values;
    float *result;
    long token_step, head_step, kv_heads, sharing, size, causal;
} Layout;

typedef struct {
    const Run *run;
    long kv_head, first, count;  // of the queries that use this key head, counted token by token
} Task;

INLINE long state_bytes(const Layout *l) { return sizeof(State) + l->size * sizeof(floats[2]); }

INLINE long head_of(const Layout *l, const Task *t, long query) {
    return t->kv_head * l->sharing + query % l->sharing;
}

INLINE long visible_to(const Layout *l, const Task *t, long query) {
    return t->run->visible + l->causal * (query / l->sharing);
}

// Turns a block's scores into weights, and gives the share of the earlier sums that is kept.
// Each lane sees the keys before its own `limit`.
INLINE void weigh(int halves, Scores scores, long count, const ints limit[2], State *state, floats kept[2]) {
    UNROLLED for (int h = 0; h < halves; h++) {
        floats highest = state->highest[h], total = {0};
        for (int key = MAX(limit[0][0], 0); key < count; key++)
            scores[key][h] = choose(key < limit[h], scores[key][h], all(-INFINITY));
        for (long key = 0; key < count; key++) highest = at_least(scores[key][h], highest);
        for (long key = 0; key < count; key++)
            total += scores[key][h] = power_of_two(scores[key][h] - highest);
        kept[h] = power_of_two(state->highest[h] - highest);
        state->highest[h] = highest;
        state->total[h] = state->total[h] * kept[h] + total;
    }
}

// Takes one block of keys into a panel's state. `queries` is [size, PANEL].
INLINE void take_block(int halves, long size, const float *queries, const float *keys, const float *values,
                       long count, const ints limit[2], State *state) {
    Scores scores __attribute__((aligned(64)));
    floats kept[2];
    long bytes = count * size * sizeof(float);
    Ahead ahead = ahead_of(values, bytes, 0, CEIL_DIV(count, TILE_ROWS), size);
    for (int key = 0; key < count; key += TILE_ROWS, ahead.from += size / STREAMS * ahead.step) {
        Product product = {keys + key * size, size, 1, (const char *)queries, size, ahead};
        multiply(MIN(TILE_ROWS, count - key), halves, FLOAT32, product, scores + key);
    }
    weigh(halves, scores, count, limit, state, kept);
    ahead = ahead_of(keys + count * size, bytes, 0, CEIL_DIV(size, TILE_ROWS), count);
    for (long row = 0; row < size; row += TILE_ROWS, ahead.from += count / STREAMS * ahead.step) {
        int rows = MIN(TILE_ROWS, size - row);
        Product product = {values + row, 1, size, (const char *)scores, count, ahead};
        Tile sums;
        multiply(rows, halves, FLOAT32, product, sums);
        for (int i = 0; i < rows; i++)
            UNROLLED for (int h = 0; h < halves; h++)
                state->sums[row + i][h] = state->sums[row + i][h] * kept[h] + sums[i][h];
    }
}

// Leaves in `states` what each of the task's panels makes of one of `splits` shares of the keys.
static void attend_share(const Layout *l, const Task *t, long split, long splits, char *states) {
    long size = l->size, panels = CEIL_DIV(t->count, PANEL);
    float queries[PANELS_AT_ONCE][size][PANEL] __attribute__((aligned(64)));
    int32_t visible[PANELS_AT_ONCE][PANEL] = {0};
    float scale = LOG2_E / sqrtf(size);
    long few = t->count <= FEW && size % PANEL == 0 ? t->count : 0;
    memset(queries, 0, panels * sizeof(queries[0]));
    memset(states, 0, panels * state_bytes(l));
    for (long i = 0, query = t->first; i < t->count; i++, query++) {
        long token = t->run->first + query / l->sharing;
        const float *from = l->queries + token * l->token_step + head_of(l, t, query) * size;
        float *to = few ? (float *)queries + i * size : &queries[i / PANEL][0][i % PANEL];
        for (long k = 0; k < size; k++) to[few ? k : k * PANEL] = from[k] * scale;
        visible[i / PANEL][i % PANEL] = visible_to(l, t, query);
    }
    for (long panel = 0; panel < panels; panel++) {
        State *state = (State *)(states + panel * state_bytes(l));
        state->highest[0] = state->highest[1] = all(-3e38f);  // finite, or a lane that sees no key gets NaN
    }

    long seen = visible_to(l, t, t->first + t->count - 1), end = seen * (split + 1) / splits;
    long head = t->run->offset + t->kv_head * l->head_step, start = seen * split / splits;
    if (few) {
        const float *keys = l->keys + head, *values = l->values + head;
        attend_few((const float *)queries, visible[0], few, size, keys, values, start, end, (State *)states);
        return;
    }
    for (; start < end; start += KEY_BLOCK) {
        long offset = head + start * size;
        for (long panel = 0; panel < panels; panel++) {
            long lanes = MIN(PANEL, t->count - panel * PANEL), count = MIN(KEY_BLOCK, end - start);
            const ints *ends = (const ints *)visible[panel];
            ints limit[2] = {ends[0] - (int)start, ends[1] - (int)start};
            State *state = (State *)(states + panel * state_bytes(l));
            const float *keys = l->keys + offset, *values = l->values + offset;
            const float *own = (const float *)queries[panel];
            if (lanes > LANES) take_block(2, size, own, keys, values, count, limit, state);
            else take_block(1, size, own, keys, values, count, limit, state);
        }
    }
}

// Joins the states of the shares, which lie `step` bytes apart, and writes the task's results.
static void finish(const Layout *l, const Task *t, char *states, long splits, long step) {
    for (long start = 0; start < t->count; start += LANES) {
        State *joined = (State *)(states + start / PANEL * state_bytes(l));
        long h = start / LANES % 2;
        for (long split = 1; split < splits; split++) {
            const State *other = (const State *)((char *)joined + split * step);
            floats highest = at_least(other->highest[h], joined->highest[h]);
            floats kept = power_of_two(joined->highest[h] - highest);
            floats added = power_of_two(other->highest[h] - highest);
            joined->highest[h] = highest;
            joined->total[h] = joined->total[h] * kept + other->total[h] * added;
            for (long k = 0; k < l->size; k++)
                joined->sums[k][h] = joined->sums[k][h] * kept + other->sums[k][h] * added;
        }
        for (long k = 0; k < l->size; k++) joined->sums[k][h] /= joined->total[h];
        for (long lane = 0, query = t->first + start; lane < MIN(LANES, t->count - start); lane++, query++) {
            long token = t->run->first + query / l->sharing;
            float *to = l->result + (token * l->kv_heads * l->sharing + head_of(l, t, query)) * l->size;
            for (long k = 0; k < l->size; k++) to[k] = joined->sums[k][h][lane];
        }
    }
}

// Queries are [tokens, heads, size], `token_step` floats apart, and a run's keys are [kv_heads, keys, size],
// `head_step` apart. If `fresh` is given, it holds each token's [2 * kv_heads, size] keys and values, also
// `token_step` apart, and they are first stored where that token's view ends. Returns 1 if memory ran out.
long attend(const float *queries, const float *fresh, float *keys, float *values, float *result,
            const Run *runs, long run_count, long token_step, long head_step, long heads, long kv_heads,
            long size, long causal, long threads) {
    long sharing = heads / kv_heads;
    Layout l = {queries, keys, values, result, token_step, head_step, kv_heads, sharing, size, causal};
    long count = 0, most_keys = 0, per_task = PANELS_AT_ONCE * PANEL;
    for (const Run *run = runs; run < runs + run_count; run++) {
        count += kv_heads * CEIL_DIV(run->tokens * l.sharing, per_task);
        most_keys = MAX(most_keys, run->visible);
        for (long token = 0; fresh && token < run->tokens; token++)
            for (long head = 0; head < 2 * kv_heads; head++) {
                float *to = (head < kv_heads ? keys : values) + run->offset + head % kv_heads * head_step;
                const float *from = fresh + (run->first + token) * token_step + head * size;
                memcpy(to + (run->visible - 1 + token) * size, from, size * sizeof(float));
            }
    }
    // Too few tasks to keep every thread busy to the end are split along the keys.
    long splits = count >= 4 * threads ? 1 : MIN(threads, CEIL_DIV(most_keys, FEWEST_KEYS_TO_SPLIT));
    long step = PANELS_AT_ONCE * state_bytes(&l);
    Task *tasks = malloc(count * sizeof(Task)), *next = tasks;
    char *shared = aligned_alloc(64, (splits > 1 ? count * splits : 1) * step);
    int failed = !tasks || !shared;
    for (const Run *run = runs; !failed && run < runs + run_count; run++)
        for (long head = 0; head < kv_heads; head++)
            for (long first = 0; first < run->tokens * l.sharing; first += per_task)
                *next++ = (Task){run, head, first, MIN(per_task, run->tokens * l.sharing - first)};

#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (long job = 0; job < (failed ? 0 : count * splits); job++) {
        char own[step] __attribute__((aligned(64)));
        attend_share(&l, tasks + job / splits, job % splits, splits, splits > 1 ? shared + job * step : own);
        if (splits == 1) finish(&l, tasks + job, own, 1, step);
    }
    for (long task = 0; !failed && splits > 1 && task < count; task++)
        finish(&l, tasks + task, shared + task * splits * step, splits, step);
    free(tasks);
    free(shared);
    return failed;
}
