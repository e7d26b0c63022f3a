// All the layers of a dense decoder in one call, as `DecoderLayer` in models/decoder.py defines them.
// Calling the same kernels one by one from Python takes about a third of a small model's step.

#include <stdlib.h>

#include "kernels.h"

typedef struct {
    const float *attention_norm, *mlp_norm;
    const Linear *qkv, *out, *gate_up, *down;
} Layer;

static void add(float *x, const float *change, long rows, long size, long threads) {
    EACH_ROW
        for (long k = row * size; k < (row + 1) * size; k++) x[k] += change[k];
}

// Changes the [rows, hidden] `x` in place. The `cache` has `layer_step` floats for each layer, which `attend`
// describes, as it does the runs. Returns 1 if memory ran out.
long decode(const Layer *layers, float *x, const float *cosines, const float *signed_sines, float *cache,
            const Run *runs, long layer_count, long rows, long run_count, long layer_step, long head_step,
            long heads, long kv_heads, long size, double eps, long threads) {
    long hidden = layers->qkv->inputs, qkv = layers->qkv->outputs, width = layers->down->inputs;
    // Every linear layer reads `input` and writes `output`.
    long most_inputs = MAX(MAX(hidden, heads * size), width), most_outputs = MAX(MAX(hidden, qkv), 2 * width);
    float *input = aligned_alloc(64, CEIL_DIV(rows * (most_inputs + most_outputs), 16) * 64);
    float *output = input + rows * most_inputs;
    long failed = !input;
    for (const Layer *layer = layers; !failed && layer < layers + layer_count; layer++, cache += layer_step) {
        rms_norm(x, layer->attention_norm, input, rows, hidden, eps, threads);
        failed |= linear(layer->qkv, input, output, rows, threads);
        rotate(output, cosines, signed_sines, rows, qkv, (heads + kv_heads) * size, size, threads);
        failed |= attend(output, output + heads * size, cache, cache + kv_heads * head_step, input, runs,
                         run_count, qkv, head_step, heads, kv_heads, size, 1, threads);
        failed |= linear(layer->out, input, output, rows, threads);
        add(x, output, rows, hidden, threads);

        rms_norm(x, layer->mlp_norm, input, rows, hidden, eps, threads);
        failed |= linear(layer->gate_up, input, output, rows, threads);
        gate(output, input, rows, width, threads);
        failed |= linear(layer->down, input, output, rows, threads);
        add(x, output, rows, hidden, threads);
    }
    free(input);
    return failed;
}
