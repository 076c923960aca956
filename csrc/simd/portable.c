/* No intrinsics: the compiler maps these to whatever the baseline processor has. */
#include "../index.h"

enum { VECTOR_BYTES = 16, TILE_VECTORS = 2, BYTE_BIAS = 0, FLIPS_BYTES = 0, RUN_BIAS = 0 };
#include "vectors.h"

INLINE vi choose(vi mask, vi yes, vi no) { return (mask & yes) | (~mask & no); }

INLINE vf vf_min(vf a, vf b) { return (vf)choose(a < b, (vi)a, (vi)b); }
INLINE vf vf_max(vf a, vf b) { return (vf)choose(a > b, (vi)a, (vi)b); }
INLINE vf vf_add_product(vf sum, vf a, vf b) { return sum + a * b; }
INLINE uint32_t vf_at_most(vf a, vf b) {
    vu bits = (vu)((a <= b) & (vi){1, 2, 4, 8});
    uint64_t both = bits[0] | bits[1];
    return both | both >> 32;
}

INLINE vi vi_min(vi a, vi b) { return choose(a < b, a, b); }
INLINE vi vi_max(vi a, vi b) { return choose(a > b, a, b); }
INLINE int32_t vi_least(vi a) { return MIN(MIN(a[0], a[1]), MIN(a[2], a[3])); }
INLINE vi vi_count_at_most(vi count, vf a, vf b) { return count - (a <= b); }
INLINE vi vi_add_dot(vi sum, vi a, vi b) {
    typedef uint32_t shiftable __attribute__((vector_size(VECTOR_BYTES)));
    vi low_a = (vi)((shiftable)a << 16) >> 16, low_b = (vi)((shiftable)b << 16) >> 16;
    return sum + low_a * low_b + (a >> 16) * (b >> 16);
}
INLINE void vi_add_dots(vi *sums, vi a, const vi *b) {
    UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++) sums[v] = vi_add_dot(sums[v], a, b[v]);
}
INLINE vi vi_add_byte_dot(vi sum, vi a, vi b) {
    typedef int16_t halves __attribute__((vector_size(VECTOR_BYTES)));
    typedef uint16_t shiftable __attribute__((vector_size(VECTOR_BYTES)));
    halves low_a = (halves)((shiftable)a << 8) >> 8, low_b = (halves)((shiftable)b << 8) >> 8;
    halves pairs = low_a * low_b + ((halves)a >> 8) * ((halves)b >> 8);
    return vi_add_dot(sum, (vi)pairs, vi_all(0x10001));
}
INLINE vi vi_open_run(vi totals) { return totals * RUN_BIAS; }
INLINE void vi_add_to_runs(vi *runs, vi a, const vi *b) {
    UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++) runs[v] = vi_add_byte_dot(runs[v], a, b[v]);
}
INLINE vi vi_close_run(vi sum, vi run) { return sum + run; }
INLINE vi vi_select(vi a, uint32_t bits) {
    bits |= 0xf0;
    int32_t lanes[8] = {a[0], a[1], a[2], a[3]};
    UNROLLED_FOR (int i = 0; i < LANES; i++, bits &= bits - 1) a[i] = lanes[__builtin_ctz(bits)];
    return a;
}
INLINE vb vb_replace_above(vb a, vb old, vb new, const vf *x, vf limit) {
    vi above = {0};
    UNROLLED_FOR (int v = 0; v < 4; v++) above |= (x[v] > limit) & (int32_t)(0xffu << 8 * v);
    return (vb)choose(above & (vi)(a == old), (vi) new, (vi)a);
}
INLINE vb vb_in_order(vb a) {
    vb ordered = {0};
    UNROLLED_FOR (int i = 0; i < 16; i++) ordered[i] = ((vi)a)[i % 4] >> i / 4 * 8;
    return ordered;
}

INLINE vd vd_min(vd a, vd b) { return (vd)choose((vi)(a < b), (vi)a, (vi)b); }
INLINE vd vd_max(vd a, vd b) { return (vd)choose((vi)(a > b), (vi)a, (vi)b); }
INLINE vd vd_sqrt(vd a) { return (vd){sqrt(a[0]), sqrt(a[1])}; }
INLINE uint32_t vd_at_most(vd a, vd b) { return (a[0] <= b[0]) | (a[1] <= b[1]) << 1; }
INLINE vd vd_load_first(const double *from, int count) {
    return (vd){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0};
}
INLINE vd vd_evens(vd a, vd b, ANY int round) { return (vd){a[0], b[0]}; }
INLINE vd vd_odds(vd a, vd b, ANY int round) { return (vd){a[1], b[1]}; }

#include "../kernels/kernels.h"
const Kernels portable_kernels = KERNELS(ODD_PORTABLE);
