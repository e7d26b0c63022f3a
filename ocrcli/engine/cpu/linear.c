// Linear layers that keep their weights in 16 or 8 bits. They compute in float32, or for QUADS in int8.

#include <stdlib.h>

#include "kernels.h"

enum { BLOCK_BYTES = 256 * 1024 };  // of inputs: they stay in the second cache while all panels pass
enum { UNSIGNED_ZERO = 128 };       // what is added to each of a panel's QUADS

long panel_width(void) { return PANEL; }

// Copies a few of each output's numbers at a time, so that the rows being written stay in the first cache.
INLINE void pack_as(enum Format format, const char *weights, char *panels, long outputs, long depth) {
    long size = MIN(format, FLOAT32), step = 64 / size;
    for (long first = 0; first < outputs; first += PANEL)
        for (long start = 0; start < depth; start += step)
            for (long column = 0; column < MIN(PANEL, outputs - first); column++) {
                long place = format == BFLOAT16 ? column % LANES * 2 + column / LANES : column;
                for (long k = start; k < MIN(start + step, depth); k++) {
                    uint32_t number = 0;
                    memcpy(&number, weights + ((first + column) * depth + k) * size, size);
                    if (format == QUADS) number ^= UNSIGNED_ZERO * 0x01010101u;
                    memcpy(panels + (first * depth + k * PANEL + place) * size, &number, size);
                }
            }
}

// [outputs, inputs] weights to [panels, inputs, PANEL]. What lies past the last output must be zero already.
void pack(const char *weights, char *panels, long outputs, long inputs, long format) {
    if (format == QUADS) pack_as(QUADS, weights, panels, outputs, inputs / 4);
    else if (format == INT8) pack_as(INT8, weights, panels, outputs, inputs);
    else pack_as(BFLOAT16, weights, panels, outputs, inputs);
}

static __attribute__((noinline)) void multiply_packed(int rows, long format, const Product *p, Tile result) {
    Product product = *p;
    product.step = 1;
    if (format == QUADS) multiply(rows, 2, QUADS, product, result);
    else if (format == INT8) multiply(rows, 2, INT8, product, result);
    else multiply(rows, 2, BFLOAT16, product, result);
}

// A layer's input: rows of `depth` floats, or of as many QUADS with what `quantise` says of each row.
typedef struct {
    const float *numbers;
    long depth;
    float *scales;
    int32_t *totals;
} Input;

static void multiply_layer(const Linear *layer, Input x, float *y, long rows, long threads) {
    long outputs = layer->outputs, count = CEIL_DIV(outputs, PANEL);
    long panel_bytes = x.depth * row_bytes(layer->format);
    long block = MAX(BLOCK_BYTES / (x.depth * 4 * TILE_ROWS), 8) * TILE_ROWS, blocks = CEIL_DIV(rows, block);
    // With few rows the threads share out the panels, each reading one long run of memory.
    long shares = blocks >= 8 * threads ? 1 : threads;

#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (long task = 0; task < blocks * shares; task++) {
        long top = task / shares * block, height = MIN(block, rows - top), share = task % shares;
        long tiles = CEIL_DIV(height, TILE_ROWS);
        for (long panel = count * share / shares; panel < count * (share + 1) / shares; panel++) {
            const char *weights = layer->panels + panel * panel_bytes;
            for (long tile = 0; tile < tiles; tile++) {
                long first = top + height * tile / tiles, last = top + height * (tile + 1) / tiles;
                // Between them the tiles fetch the next panel, so that memory never idles during arithmetic.
                Ahead ahead = ahead_of(weights + panel_bytes, panel_bytes, tile, tiles, x.depth);
                Product product = {x.numbers + first * x.depth, x.depth, 1, weights, x.depth, ahead};
                Tile sums;
                multiply_packed(last - first, layer->format, &product, sums);
                for (long column = panel * PANEL, half = 0; half < 2; half++, column += LANES) {
                    long left = outputs - column;
                    floats scale = layer->scales ? load(layer->scales + column, left) : all(1);
                    floats shift = layer->bias ? load(layer->bias + column, left) : all(0);
                    for (long row = first; row < last; row++) {
                        floats sum = sums[row - first][half];
                        if (x.scales)
                            sum = to_floats((ints)sum - UNSIGNED_ZERO * x.totals[row]) * x.scales[row];
                        store(y + row * outputs + column, sum * scale + shift, left);
                    }
                }
            }
        }
    }
}

// y = x @ weights.T * scales + bias. Returns 1 if memory ran out.
long linear(const Linear *layer, const float *x, float *y, long rows, long threads) {
    Input input = {x, layer->inputs};
    float *memory = NULL;
    if (layer->format == QUADS) {
        long depth = layer->inputs / 4;
        if (!(memory = malloc(rows * (depth + 2) * sizeof(float)))) return 1;
        input = (Input){memory, depth, memory + rows * depth, (int32_t *)memory + rows * (depth + 1)};
        quantise(x, (int8_t *)memory, input.scales, input.totals, rows, layer->inputs, threads);
    }
    multiply_layer(layer, input, y, rows, threads);
    free(memory);
    return 0;
}
