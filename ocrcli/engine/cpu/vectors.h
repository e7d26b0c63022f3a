// Vectors of LANES floats, and the small matrix product that the linear layers and attention are made of.

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LOG2_E 1.44269504f
#define SMALLEST 1e-30f  // of a magnitude, so that zeros are not divided by zero
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

// Rows of two vectors. With their operands, six fill AVX2's registers. AVX-512 gains nothing past eight.
enum { TILE_ROWS = LANES == 8 ? 6 : 8, PANEL = 2 * LANES };
typedef floats Tile[TILE_ROWS][2];

// A panel is a matrix PANEL columns wide. The first three formats, whose values are their sizes in bytes, are
// multiplied with floats. In the last two, each 32 bits of both matrices are two int16 or four int8, and the
// sums are int32. A panel's QUADS are unsigned, because the instruction wants one side so.
enum Format { INT8 = 1, BFLOAT16 = 2, FLOAT32 = 4, PAIRS, QUADS };

INLINE long row_bytes(enum Format format) { return PANEL * MIN(format, FLOAT32); }

INLINE floats all(float x) { return x - (floats){0}; }

INLINE floats choose(ints where, floats yes, floats no) {
    return (floats)((where & (ints)yes) | (~where & (ints)no));
}

// Only the first `count` lanes touch memory.
INLINE floats load(const float *from, long count) {
    floats x = {0};
    if (count >= LANES) return *(const floats *)from;
    if (count > 0) memcpy(&x, from, count * sizeof(float));
    return x;
}

INLINE void store(float *to, floats x, long count) {
    if (count >= LANES) *(floats *)to = x;
    else if (count > 0) memcpy(to, &x, count * sizeof(float));
}

INLINE float sum_of(floats x) {
    typedef float four __attribute__((vector_size(16)));
    union { floats whole; four parts[LANES / 4]; } lanes = {x};
    four sum = lanes.parts[0] + lanes.parts[1];
    UNROLLED for (int part = 2; part < LANES / 4; part++) sum += lanes.parts[part];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

INLINE ints lane_numbers(void) {
    ints numbers;
    UNROLLED for (int lane = 0; lane < LANES; lane++) numbers[lane] = lane;
    return numbers;
}

INLINE floats to_floats(ints x) { return __builtin_convertvector(x, floats); }

// For numbers under 2^22. Adding the constant leaves the nearest integer in the low bits.
INLINE ints rounded(floats x) { return (ints)(x + 12582912) - (ints)all(12582912); }

INLINE ints larger(ints a, ints b) {
#ifdef __AVX512F__
    return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
#else
    return (ints)choose(a > b, (floats)a, (floats)b);
#endif
}

// Compared by their bits, so that a NaN is the largest of all and an overflow is still seen at the end.
INLINE floats larger_magnitude(floats largest, floats x) {
    return (floats)larger((ints)largest, (ints)x & INT32_MAX);
}

// A NaN in `x` is kept, so that an overflow is still seen at the end.
INLINE floats at_least(floats x, floats least) {
#if LANES == 8
    return _mm256_max_ps(least, x);
#elif defined __AVX512F__
    return _mm512_max_ps(least, x);
#else
    return choose(x < least, least, x);
#endif
}

// Within 2e-7 of 2^x, for x up to 127. It stops falling at -90, which keeps slow denormals out of products.
INLINE floats power_of_two(floats x) {
    const float rounder = 12582912 + 127;  // adding it leaves the nearest power's exponent in the low bits
    x = at_least(x, all(-90));
    floats shifted = x + rounder, rest = x - (shifted - rounder), series = all(1.5403530e-4f);
    series = series * rest + 1.3333558e-3f;  // (ln 2)^n / n!
    series = series * rest + 9.6181291e-3f;
    series = series * rest + 5.5504109e-2f;
    series = series * rest + 2.4022651e-1f;
    series = series * rest + 6.9314718e-1f;
    return (series * rest + 1) * (floats)((ints)shifted << 23);
}

// One half of a panel's row. In bfloat16 the two halves alternate, so each is a shift or a mask away.
INLINE floats panel_half(enum Format format, const char *row, int half) {
    if (format >= FLOAT32) return ((const floats *)row)[half];
    if (format == BFLOAT16) {
        ints pairs = *(const ints *)row;
        return half ? (floats)(pairs & -65536) : (floats)(pairs << 16);
    }
    ints wide;
    UNROLLED for (int lane = 0; lane < LANES; lane++) wide[lane] = ((const int8_t *)row)[half * LANES + lane];
    return to_floats(wide);
}

#ifdef __FMA__
// Pinned in order. Left alone, the compiler loads all of a tile's numbers first, and its sums spill out of
// the registers.
INLINE floats spread(const float *number) {
    floats x;
    __asm__ volatile("vbroadcastss %1, %0" : "=v"(x) : "m"(*number));
    return x;
}

INLINE floats add_product(floats sum, floats a, floats b) {
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
#else
INLINE floats spread(const float *number) { return all(*number); }
INLINE floats add_product(floats sum, floats a, floats b) { return sum + a * b; }
#endif

#ifdef __AVX512F__
// Unlike the intrinsics, assembly needs no compiler flag. So one build also serves processors without VNNI.
INLINE floats add_integer_products(enum Format format, floats sum, floats left, floats right) {
    if (format == PAIRS) __asm__ volatile("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(right), "v"(left));
    else __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(right), "v"(left));
    return sum;
}
#else
// The same sums, slowly, so that any processor can test the integer kernels.
static __attribute__((noinline, unused)) floats add_integer_products(enum Format format, floats sum,
                                                                     floats left, floats right) {
    ints total = (ints)sum, a = (ints)left, b = (ints)right;
    if (format == PAIRS) return (floats)(total + (a >> 16) * (b >> 16) + (a << 16 >> 16) * (b << 16 >> 16));
    for (int shift = 0; shift < 32; shift += 8) total += (a << (24 - shift) >> 24) * (b >> shift & 255);
    return (floats)total;
}
#endif

// Memory that will be needed next. The processor does not fetch far enough ahead by itself, and it reads
// several distant streams a quarter faster than one. So each turn of a product asks for a little of one.
enum { STREAMS = 4 };
typedef struct {
    const char *from;
    long step, gap;  // within a stream, and from one stream to the next
} Ahead;

// The share of `bytes` that falls to one of `parts` products.
INLINE Ahead ahead_of(const void *from, long bytes, long part, long parts, long depth) {
    long gap = bytes / STREAMS;
    return (Ahead){(const char *)from + gap * part / parts, CEIL_DIV(bytes, parts * depth), gap};
}

typedef struct {
    const float *numbers;  // the left matrix: row i has numbers[i * row_step + k * step]
    long row_step, step;
    const char *panel;
    long depth;
    Ahead ahead;
} Product;

INLINE void take_turn(int rows, int halves, enum Format format, Product *p, Tile sums) {
    floats right[2] = {panel_half(format, p->panel, 0), panel_half(format, p->panel, halves - 1)};
    UNROLLED for (int i = 0; i < rows; i++) {
        floats left = spread(p->numbers + i * p->row_step);
        UNROLLED for (int h = 0; h < halves; h++)
            sums[i][h] = format > FLOAT32 ? add_integer_products(format, sums[i][h], left, right[h])
                                          : add_product(sums[i][h], left, right[h]);
    }
    p->panel += row_bytes(format), p->numbers += p->step;
}

INLINE void multiply_rows(int rows, int halves, enum Format format, Product p, Tile result) {
    floats sums[TILE_ROWS][2] = {0};
    for (; p.depth >= STREAMS; p.depth -= STREAMS, p.ahead.from += p.ahead.step)
        UNROLLED for (int stream = 0; stream < STREAMS; stream++) {
            __builtin_prefetch(p.ahead.from + stream * p.ahead.gap, 0, 2);
            take_turn(rows, halves, format, &p, sums);
        }
    for (; p.depth > 0; p.depth--) take_turn(rows, halves, format, &p, sums);
    UNROLLED for (int i = 0; i < rows; i++)
        UNROLLED for (int h = 0; h < halves; h++) result[i][h] = sums[i][h];
}

// Each count of rows gets its own loop, so that the sums stay in registers.
INLINE void multiply(int rows, int halves, enum Format format, Product p, Tile result) {
#define CASE(n) case n: multiply_rows(n, halves, format, p, result); break;
    switch (rows) {
        CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6)
#if LANES == 16
        CASE(7) CASE(8)
#endif
    }
}
