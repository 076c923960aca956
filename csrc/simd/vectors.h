/* Vector types for VECTOR_BYTES, and what the compiler can do with them on any processor.
 * Each file beside this one adds the same few primitives for one instruction set:
 *
 *   vf_min, vf_max, vd_min, vd_max   lane by lane; the second argument where the first is NaN
 *   vf_add_product(sum, a, b)        sum + a b, fused or not
 *   vf_at_most(a, b)                 a bit for each lane in which a <= b
 *   vi_min, vi_max, vi_least(a)      lane by lane, and over the lanes
 *   vi_count_at_most(count, a, b)    adds 1 to each lane in which a <= b
 *   vi_add_dot(sum, a, b)            adds to each lane the dot product of its two 16-bit halves
 *   vi_add_dots(sums, a, b)          that for TILE_VECTORS sums and vectors b
 *   vi_add_byte_dot(sum, a, b)       the same for four bytes from -127 to 127, where each of a's
 *                                    has had BYTE_BIAS added. With FLIPS_BYTES, the sum also gains
 *                                    each negative byte of b
 *   vi_open_run(totals), vi_add_to_runs(runs, a, b), vi_close_run(sum, run)
 *                                    the same for a run of a sieve's words, which may be summed in
 *                                    16 bits; each of a's bytes has had RUN_BIAS added
 *   vi_select(a, bits)               moves the lanes whose bits are set to the front
 *   vb_replace_above(a, old, new, x, limit)   `new` in the bytes where a == old and x > limit, for
 *                                    four vectors x, whose lanes meet the bytes in any fixed order
 *   vb_in_order(a)                   puts such bytes in the order of those lanes
 *   vd_load_first(from, count)       reads no further; the other lanes are zero
 *   vd_evens(a, b, round), vd_odds(a, b, round)   every second lane of a, then of b; between
 *                                    rounds 0 and 1, lanes may be in another order
 *   vd_at_most(a, b), vd_sqrt(a)
 */

enum { LANES = VECTOR_BYTES / 4, DOUBLE_LANES = VECTOR_BYTES / 8 };

typedef float vf __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vb __attribute__((vector_size(VECTOR_BYTES)));
typedef double vd __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vu __attribute__((vector_size(VECTOR_BYTES)));

#define DEFINE_ACCESS(vector, scalar)                                                              \
    INLINE vector vector##_load(const void *from) {                                                \
        vector value;                                                                              \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    INLINE void vector##_store(void *to, vector value) { memcpy(to, &value, sizeof value); }       \
    INLINE vector vector##_all(scalar value) { return value - (vector){0}; }

DEFINE_ACCESS(vf, float)
DEFINE_ACCESS(vi, int32_t)
DEFINE_ACCESS(vb, uint8_t)
DEFINE_ACCESS(vd, double)
DEFINE_ACCESS(vu, uint64_t)

INLINE vd vd_load_singles(const float *from) {
    vd values = {0};
    UNROLLED_FOR (int lane = 0; lane < DOUBLE_LANES; lane++) values[lane] = from[lane];
    return values;
}

INLINE double vd_sum(vd a) {
    double sum = 0;
    UNROLLED_FOR (int lane = 0; lane < DOUBLE_LANES; lane++) sum += a[lane];
    return sum;
}

INLINE double vd_most(vd a) {
    double most = a[0];
    UNROLLED_FOR (int lane = 1; lane < DOUBLE_LANES; lane++) most = MAX(most, a[lane]);
    return most;
}

INLINE vf vf_abs(vf a) { return (vf)((vi)a & INT32_MAX); }
INLINE vd vd_abs(vd a) { return (vd)((vu)a & INT64_MAX); }

INLINE vi vi_counting(int32_t first) {
    static const int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vi_load(lanes) + first;
}
