#include "../index.h"
#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(                                                                      \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma,bmi,bmi2,popcnt"))),  \
    apply_to = function)
#else
#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma,bmi,bmi2,popcnt")
#endif

enum { VECTOR_BYTES = 64, TILE_VECTORS = 4, BYTE_BIAS = 128, FLIPS_BYTES = 0, RUN_BIAS = 128 };
#include "vectors.h"

INLINE vf vf_min(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf vf_max(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf vf_add_product(vf sum, vf a, vf b) { return _mm512_fmadd_ps(a, b, sum); }
INLINE uint32_t vf_at_most(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }

INLINE vi vi_min(vi a, vi b) { return (vi)_mm512_min_epi32((__m512i)a, (__m512i)b); }
INLINE vi vi_max(vi a, vi b) { return (vi)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE int32_t vi_least(vi a) { return _mm512_reduce_min_epi32((__m512i)a); }
INLINE vi vi_count_at_most(vi count, vf a, vf b) {
    return (vi)_mm512_mask_sub_epi32((__m512i)count, vf_at_most(a, b), (__m512i)count,
                                     (__m512i)vi_all(-1));
}
INLINE vi vi_add_dot(vi sum, vi a, vi b) {
    /* With the intrinsic, gcc 12 copies every sum to another register and back. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
INLINE void vi_add_dots(vi *sums, vi a, const vi *b) {
    UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++) sums[v] = vi_add_dot(sums[v], a, b[v]);
}
INLINE vi vi_add_byte_dot(vi sum, vi a, vi b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
INLINE vi vi_open_run(vi totals) {
    return (vi)_mm512_madd_epi16((__m512i)totals, _mm512_set1_epi16(-RUN_BIAS));
}
INLINE void vi_add_to_runs(vi *runs, vi a, const vi *b) {
    UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++) runs[v] = vi_add_byte_dot(runs[v], a, b[v]);
}
INLINE vi vi_close_run(vi sum, vi run) { return sum + run; }
INLINE vi vi_select(vi a, uint32_t bits) {
    return (vi)_mm512_mask_compress_epi32((__m512i)a, bits, (__m512i)a);
}
INLINE vb vb_replace_above(vb a, vb old, vb new, const vf *x, vf limit) {
    __mmask16 above[4];
    UNROLLED_FOR (int v = 0; v < 4; v++) above[v] = _mm512_cmp_ps_mask(limit, x[v], _CMP_LT_OQ);
    __mmask64 all =
        _mm512_kunpackd(_mm512_kunpackw(above[3], above[2]), _mm512_kunpackw(above[1], above[0]));
    __mmask64 both = _mm512_mask_cmpeq_epi8_mask(all, (__m512i)a, (__m512i)old);
    return (vb)_mm512_mask_mov_epi8((__m512i)a, both, (__m512i) new);
}
INLINE vb vb_in_order(vb a) { return a; }

INLINE vd vd_min(vd a, vd b) { return _mm512_min_pd(a, b); }
INLINE vd vd_max(vd a, vd b) { return _mm512_max_pd(a, b); }
INLINE vd vd_sqrt(vd a) { return _mm512_sqrt_pd(a); }
INLINE uint32_t vd_at_most(vd a, vd b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
INLINE vd vd_load_first(const double *from, int count) {
    return _mm512_maskz_loadu_pd(_bzhi_u32(255, count), from);
}
INLINE vd vd_evens(vd a, vd b, ANY int round) {
    return _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b);
}
INLINE vd vd_odds(vd a, vd b, ANY int round) {
    return _mm512_permutex2var_pd(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b);
}

#include "../kernels/kernels.h"
const Kernels avx512_kernels = KERNELS(ODD_AVX512);

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
