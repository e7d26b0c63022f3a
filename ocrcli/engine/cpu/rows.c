// What is done to each row between the matrix products. In torch each of these is several passes or ops.

#include "kernels.h"

INLINE floats times_sigmoid(floats x, floats of) {
    return x / (1 + power_of_two(-at_least(of * LOG2_E, all(-60))));
}

void rms_norm(const float *x, const float *weight, float *y, long rows, long size, double eps, long threads) {
    EACH_ROW {
        const float *from = x + row * size;
        floats squares = {0};
        for (long k = 0; k < size; k += LANES) squares += load(from + k, size - k) * load(from + k, size - k);
        float scale = 1 / sqrtf(sum_of(squares) / size + (float)eps);
        for (long k = 0; k < size; k++) y[row * size + k] = from[k] * scale * weight[k];
    }
}

// silu(gate) * up, where each row of x is `size` gates and then as many ups.
void gate(const float *x, float *y, long rows, long size, long threads) {
    EACH_ROW
        for (long k = 0; k < size; k += LANES) {
            floats gates = load(x + 2 * row * size + k, size - k);
            floats ups = load(x + (2 * row + 1) * size + k, size - k);
            store(y + row * size + k, times_sigmoid(gates, gates) * ups, size - k);
        }
}

// In place, through (1 + tanh u) / 2 = sigmoid 2u.
void gelu_tanh(float *x, long rows, long size, long threads) {
    EACH_ROW
        for (long k = 0; k < size; k += LANES) {
            floats v = load(x + row * size + k, size - k);
            store(x + row * size + k, times_sigmoid(v, 1.59576912f * v * (1 + 0.044715f * v * v)), size - k);
        }
}

// In place. Rows are `step` floats apart and start with `size` floats of heads.
// The tables are [rows, head_size].
void rotate(float *x, const float *cosines, const float *signed_sines, long rows, long step, long size,
            long head_size, long threads) {
    long half = head_size / 2;
    EACH_ROW {
        const float *cosine = cosines + row * head_size, *sine = signed_sines + row * head_size;
        for (float *head = x + row * step; head < x + row * step + size; head += head_size)
#pragma omp simd
            for (long k = 0; k < half; k++) {
                float low = head[k], high = head[half + k];
                head[k] = low * cosine[k] + high * sine[k];
                head[half + k] = high * cosine[half + k] + low * sine[half + k];
            }
    }
}
