#include "../index.h"
#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi,bmi2,popcnt"))),                  \
                             apply_to = function)
#else
#pragma GCC target("avx2,fma,bmi,bmi2,popcnt")
#endif

enum { VECTOR_BYTES = 32, TILE_VECTORS = 2, BYTE_BIAS = 0 };
#include "vectors.h"

INLINE vf vf_min(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf vf_add_product(vf sum, vf a, vf b) { return _mm256_fmadd_ps(a, b, sum); }
INLINE uint32_t vf_at_most(vf a, vf b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ));
}

INLINE vi vi_min(vi a, vi b) { return (vi)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE int32_t vi_least(vi a) {
    a = vi_min(a, (vi)_mm256_permute4x64_epi64((__m256i)a, 0x4e));
    a = vi_min(a, (vi)_mm256_shuffle_epi32((__m256i)a, 0x4e));
    return vi_min(a, (vi)_mm256_shuffle_epi32((__m256i)a, 0xb1))[0];
}
INLINE vi vi_count_at_most(vi count, vf a, vf b) { return count - (a <= b); }
INLINE vi vi_add_dot(vi sum, vi a, vi b) {
    return (vi)_mm256_add_epi32((__m256i)sum, _mm256_madd_epi16((__m256i)a, (__m256i)b));
}
INLINE vi vi_add_byte_dot(vi sum, vi a, vi b) {
    __m256i pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)a), _mm256_sign_epi8((__m256i)b, (__m256i)a));
    return vi_add_dot(sum, (vi)pairs, vi_all(0x10001));
}

/* For each set of 8 bits, the positions of its ones, a hexadecimal digit each. */
#define PUSH(bits, lane, later) ((bits) >> (lane) & 1 ? (later) << 4 | (lane) : (later))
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
INLINE vi vi_replace_above(vi a, vi old, vi new, vf x, vf limit) {
    return a + ((a == old) & (x > limit) & (new - old));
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
INLINE vd vd_evens(vd a, vd b) { return _mm256_permute4x64_pd(_mm256_unpacklo_pd(a, b), 0xd8); }
INLINE vd vd_odds(vd a, vd b) { return _mm256_permute4x64_pd(_mm256_unpackhi_pd(a, b), 0xd8); }

#include "../kernels/kernels.h"
const Kernels avx2_kernels = KERNELS(ODD_AVX2);

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
