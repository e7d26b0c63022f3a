// The kernels that other kernels call. Each is described where it is defined.

#include "vectors.h"

// Waking the other threads costs more than a decode step's few rows do.
#define EACH_ROW \
    _Pragma("omp parallel for num_threads(threads) if(rows * size > 65536)") \
    for (long row = 0; row < rows; row++)

// A linear layer, as `PanelLinear` in __init__.py fills it in. `scales` and `bias` may be null.
typedef struct {
    const char *panels;
    const float *scales, *bias;
    long outputs, inputs, format;
} Linear;

// Neighbouring tokens that attend to the same keys: an image, a prompt, or one row's share of a step.
typedef struct {
    int64_t first, tokens;
    int64_t offset;   // of its keys in `keys`, and of its values in `values`
    int64_t visible;  // keys that its first token sees. If attention is causal, each later one sees one more
} Run;

// A panel of queries part of the way through their keys. `sums` has a row for each number of a head.
typedef struct {
    floats highest[2], total[2];
    floats sums[][2];
} State;

long linear(const Linear *layer, const float *x, float *y, long rows, long threads);
void quantise(const float *x, int8_t *whole, float *scales, int32_t *totals, long rows, long size,
              long threads);
long attend(const float *queries, const float *fresh, float *keys, float *values, float *result,
            const Run *runs, long run_count, long token_step, long head_step, long heads, long kv_heads,
            long size, long causal, long threads);
void attend_few(const float *queries, const int32_t *visible, long few, long size, const float *keys,
                const float *values, long start, long end, State *state);
void rms_norm(const float *x, const float *weight, float *y, long rows, long size, double eps, long threads);
void gate(const float *x, float *y, long rows, long size, long threads);
void rotate(float *x, const float *cosines, const float *signed_sines, long rows, long step, long size,
            long head_size, long threads);
