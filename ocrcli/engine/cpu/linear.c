// Linear layers that keep their weights in 16 or 8 bits and compute in float32.

#include "vectors.h"

enum { BLOCK_BYTES = 256 * 1024 };  // of inputs: they stay in the second cache while all panels pass

long panel_width(void) { return PANEL; }

// [outputs, inputs] weights to [panels, inputs, PANEL]. What lies past the last output must be zero already.
void pack(const char *weights, char *panels, long outputs, long inputs, long format) {
    for (long output = 0; output < outputs; output++) {
        long column = output % PANEL, first = (output - column) * inputs;
        if (format == INT8)
            for (long k = 0; k < inputs; k++)
                panels[first + k * PANEL + column] = weights[output * inputs + k];
        else
            for (long k = 0; k < inputs; k++)
                ((uint16_t *)panels)[first + k * PANEL + column % LANES * 2 + column / LANES] =
                    ((const uint16_t *)weights)[output * inputs + k];
    }
}

static __attribute__((noinline)) void multiply_packed(int rows, long format, const Product *p, Tile result) {
    Product product = *p;
    product.step = 1;
    if (format == INT8) multiply(rows, 2, INT8, product, result);
    else multiply(rows, 2, BFLOAT16, product, result);
}

// y = x @ weights.T * scales + bias. `scales` and `bias` may be null.
void linear(const float *x, const char *panels, const float *scales, const float *bias, float *y, long rows,
            long outputs, long inputs, long format, long threads) {
    long row_bytes = PANEL * format, panel_bytes = inputs * row_bytes, count = CEIL_DIV(outputs, PANEL);
    long block = MAX(BLOCK_BYTES / (inputs * 4 * TILE_ROWS), 8) * TILE_ROWS, blocks = CEIL_DIV(rows, block);
    // With few rows the threads share out the panels, each reading one long run of memory.
    long shares = blocks >= 8 * threads ? 1 : threads;

#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (long task = 0; task < blocks * shares; task++) {
        long top = task / shares * block, height = MIN(block, rows - top), share = task % shares;
        long tiles = CEIL_DIV(height, TILE_ROWS);
        for (long panel = count * share / shares; panel < count * (share + 1) / shares; panel++) {
            const char *weights = panels + panel * panel_bytes;
            for (long tile = 0; tile < tiles; tile++) {
                long first = top + height * tile / tiles, last = top + height * (tile + 1) / tiles;
                // Between them the tiles fetch the next panel, so that memory never idles during arithmetic.
                Ahead ahead = ahead_of(weights + panel_bytes, panel_bytes, tile, tiles, inputs);
                Product product = {x + first * inputs, inputs, 1, weights, inputs, ahead};
                Tile sums;
                multiply_packed(last - first, format, &product, sums);
                for (long column = panel * PANEL, half = 0; half < 2; half++, column += LANES) {
                    long left = outputs - column;
                    floats scale = scales ? load(scales + column, left) : all(1);
                    floats shift = bias ? load(bias + column, left) : all(0);
                    for (long row = first; row < last; row++)
                        store(y + row * outputs + column, sums[row - first][half] * scale + shift, left);
                }
            }
        }
    }
}
