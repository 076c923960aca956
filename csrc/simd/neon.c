#include "../index.h"
#ifdef __aarch64__
#include <arm_neon.h>

enum { VECTOR_BYTES = 16, TILE_VECTORS = 4, BYTE_BIAS = 0, FLIPS_BYTES = 0, RUN_BIAS = 0 };
#include "vectors.h"

INLINE vf vf_min(vf a, vf b) { return vminnmq_f32(a, b); }
INLINE vf vf_max(vf a, vf b) { return vmaxnmq_f32(a, b); }
INLINE vf vf_add_product(vf sum, vf a, vf b) { return vfmaq_f32(sum, a, b); }
INLINE uint32_t vf_at_most(vf a, vf b) { return vaddvq_s32((a <= b) & (vi){1, 2, 4, 8}); }

INLINE vi vi_min(vi a, vi b) { return vminq_s32(a, b); }
INLINE vi vi_max(vi a, vi b) { return vmaxq_s32(a, b); }
INLINE int32_t vi_least(vi a) { return vminvq_s32(a); }
INLINE vi vi_count_at_most(vi count, vf a, vf b) { return count - (a <= b); }
INLINE vi vi_add_dot(vi sum, vi a, vi b) {
    int16x8_t x = vreinterpretq_s16_s32(a), y = vreinterpretq_s16_s32(b);
    return sum + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}
INLINE void vi_add_dots(vi *sums, vi a, const vi *b) {
    UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++) sums[v] = vi_add_dot(sums[v], a, b[v]);
}
INLINE vi vi_add_byte_dot(vi sum, vi a, vi b) {
    int8x16_t x = vreinterpretq_s8_s32(a), y = vreinterpretq_s8_s32(b);
    return vpadalq_s16(sum,
                       vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y)));
}
INLINE vi vi_open_run(vi totals) { return totals * RUN_BIAS; }
INLINE void vi_add_to_runs(vi *runs, vi a, const vi *b) {
    UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++) runs[v] = vi_add_byte_dot(runs[v], a, b[v]);
}
INLINE vi vi_close_run(vi sum, vi run) { return sum + run; }
INLINE vi vi_select(vi a, uint32_t bits) {
    enum { A = 0x03020100, B = 0x07060504, C = 0x0b0a0908, D = 0x0f0e0d0c }; /* each lane's bytes */
    static const vi bytes[16] = {{0},    {A},       {B},       {A, B},      {C},    {A, C},
                                 {B, C}, {A, B, C}, {D},       {A, D},      {B, D}, {A, B, D},
                                 {C, D}, {A, C, D}, {B, C, D}, {A, B, C, D}};
    return (vi)vqtbl1q_u8((uint8x16_t)a, (uint8x16_t)bytes[bits]);
}
INLINE vb vb_replace_above(vb a, vb old, vb new, const vf *x, vf limit) {
    vb above = vuzp1q_u8(vuzp1q_u8((vb)(x[0] > limit), (vb)(x[1] > limit)),
                         vuzp1q_u8((vb)(x[2] > limit), (vb)(x[3] > limit)));
    return vbslq_u8(above & (vb)(a == old), new, a);
}
INLINE vb vb_in_order(vb a) { return a; }

INLINE vd vd_min(vd a, vd b) { return vminnmq_f64(a, b); }
INLINE vd vd_max(vd a, vd b) { return vmaxnmq_f64(a, b); }
INLINE vd vd_sqrt(vd a) { return vsqrtq_f64(a); }
INLINE uint32_t vd_at_most(vd a, vd b) { return vaddvq_u64((vu)(a <= b) & (vu){1, 2}); }
INLINE vd vd_load_first(const double *from, int count) {
    return (vd){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0};
}
INLINE vd vd_evens(vd a, vd b, ANY int round) { return vuzp1q_f64(a, b); }
INLINE vd vd_odds(vd a, vd b, ANY int round) { return vuzp2q_f64(a, b); }

#include "../kernels/kernels.h"
const Kernels neon_kernels = KERNELS(ODD_NEON);
#endif
