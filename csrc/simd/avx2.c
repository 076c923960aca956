#include "../index.h"
#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi,bmi2,popcnt"))),                  \
                             apply_to = function)
#else
#pragma GCC target("avx2,fma,bmi,bmi2,popcnt")
#endif

enum {
    VECTOR_BYTES = 32,
    TILE_VECTORS = 2,
    BYTE_BIAS = 0,
    FLIPS_BYTES = 1,
    RUN_BIAS = LARGEST_SIEVE_BYTE
};
#include "vectors.h"

INLINE vf vf_min(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf vf_add_product(vf sum, vf a, vf b) { return _mm256_fmadd_ps(a, b, sum); }
INLINE uint32_t vf_at_most(vf a, vf b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ));
}

INLINE vi vi_min(vi a, vi b) { return (vi)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE vi vi_max(vi a, vi b) { return (vi)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE int32_t vi_least(vi a) {
    a = vi_min(a, (vi)_mm256_permute4x64_epi64((__m256i)a, 0x4e));
    a = vi_min(a, (vi)_mm256_shuffle_epi32((__m256i)a, 0x4e));
    return vi_min(a, (vi)_mm256_shuffle_epi32((__m256i)a, 0xb1))[0];
}
INLINE vi vi_count_at_most(vi count, vf a, vf b) { return count - (a <= b); }
INLINE vi vi_add_dot(vi sum, vi a, vi b) {
    return (vi)_mm256_add_epi32((__m256i)sum, _mm256_madd_epi16((__m256i)a, (__m256i)b));
}
/* Both products come before both sums, which is a tenth quicker on Zen 3 than gcc's order. */
#define ADD_PRODUCTS(multiply, add, sums, a, b)                                                    \
    vi product;                                                                                    \
    __asm__(multiply " %4, %3, %2;" multiply " %5, %3, %3;" add " %2, %0, %0;" add " %3, %1, %1"   \
            : "+x"(sums[0]), "+x"(sums[1]), "=&x"(product), "+&x"(a)                               \
            : "x"(b[0]), "x"(b[1]))
INLINE void vi_add_dots(vi *sums, vi a, const vi *b) {
    ADD_PRODUCTS("vpmaddwd", "vpaddd", sums, a, b);
}
INLINE vi vi_add_byte_dot(vi sum, vi a, vi b) {
    /* vpmaddubsw wants one side unsigned, and for b < 0, |b| ~a = a b + b. */
    __m256i flips = _mm256_cmpgt_epi8((__m256i){0}, (__m256i)b);
    __asm__("" : "+x"(flips));
    __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)b), (__m256i)a ^ flips);
    return vi_add_dot(sum, (vi)pairs, vi_all(0x10001));
}
INLINE vi vi_open_run(vi totals) {
    return (vi)_mm256_mullo_epi16((__m256i)totals, _mm256_set1_epi16(-RUN_BIAS));
}
INLINE void vi_add_to_runs(vi *runs, vi a, const vi *b) {
    ADD_PRODUCTS("vpmaddubsw", "vpaddw", runs, a, b);
}
INLINE vi vi_close_run(vi sum, vi run) { return vi_add_dot(sum, run, vi_all(0x10001)); }

/* For each set of 8 bits, the positions of its ones, a hexadecimal digit each. */
#define PUSH(bits, lane, later) ((bits) >> (lane)&1 ? (later) << 4 | (lane) : (later))
#define ONES(b)                                                                                    \
    PUSH(b, 0,                                                                                     \
         PUSH(b, 1, PUSH(b, 2, PUSH(b, 3, PUSH(b, 4, PUSH(b, 5, PUSH(b, 6, PUSH(b, 7, 0u))))))))
#define ONES_4(b) ONES(b), ONES(b + 1), ONES(b + 2), ONES(b + 3)
#define ONES_16(b) ONES_4(b), ONES_4(b + 4), ONES_4(b + 8), ONES_4(b + 12)
#define ONES_64(b) ONES_16(b), ONES_16(b + 16), ONES_16(b + 32), ONES_16(b + 48)
static const uint32_t ones[256] = {ONES_64(0), ONES_64(64), ONES_64(128), ONES_64(192)};

INLINE vi vi_select(vi a, uint32_t bits) {
    vi lanes = vi_all(ones[bits]) >> 4 * vi_counting(0);
    return (vi)_mm256_permutevar8x32_epi32((__m256i)a, (__m256i)lanes);
}
INLINE vb vb_replace_above(vb a, vb old, vb new, const vf *x, vf limit) {
    __m256i above =
        _mm256_packs_epi16(_mm256_packs_epi32((__m256i)(x[0] > limit), (__m256i)(x[1] > limit)),
                           _mm256_packs_epi32((__m256i)(x[2] > limit), (__m256i)(x[3] > limit)));
    __asm__("vpblendvb %2, %1, %0, %0" : "+x"(a) : "x"(new), "x"((vb)above & (vb)(a == old)));
    return a; /* with the intrinsic, gcc 12 compares the mask with zero first */
}
INLINE vb vb_in_order(vb a) {
    return (vb)_mm256_permutevar8x32_epi32((__m256i)a, (__m256i)(vi){0, 4, 1, 5, 2, 6, 3, 7});
}

INLINE vd vd_min(vd a, vd b) { return _mm256_min_pd(a, b); }
INLINE vd vd_max(vd a, vd b) { return _mm256_max_pd(a, b); }
INLINE vd vd_sqrt(vd a) { return _mm256_sqrt_pd(a); }
INLINE uint32_t vd_at_most(vd a, vd b) {
    return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ));
}
INLINE vd vd_load_first(const double *from, int count) {
    return _mm256_maskload_pd(from, (__m256i)((vi){0, 0, 1, 1, 2, 2, 3, 3} < count));
}
/* Moves between the halves of a register are dear, so two rounds share one. */
INLINE vd vd_evens(vd a, vd b, int round) {
    if (round == 1) return _mm256_permute2f128_pd(a, b, 0x20);
    return round ? _mm256_permute4x64_pd(_mm256_unpacklo_pd(a, b), 0xd8) : _mm256_unpacklo_pd(a, b);
}
INLINE vd vd_odds(vd a, vd b, int round) {
    if (round == 1) return _mm256_permute2f128_pd(a, b, 0x31);
    return round ? _mm256_permute4x64_pd(_mm256_unpackhi_pd(a, b), 0xd8) : _mm256_unpackhi_pd(a, b);
}

#include "../kernels/kernels.h"
const Kernels avx2_kernels = KERNELS(ODD_AVX2);

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
