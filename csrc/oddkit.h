/* The library's public face. cffi parses this file too, so it holds no preprocessor lines:
 * include <stdint.h> first. Tables are finite float64 in row order. */

enum { ODD_EUCLIDEAN, ODD_MANHATTAN, ODD_CHEBYSHEV, ODD_COSINE };
enum { ODD_PORTABLE, ODD_NEON, ODD_AVX2, ODD_AVX512 };
enum { ODD_OK, ODD_NO_MEMORY, ODD_INTERRUPTED, ODD_TOO_MANY_EDGES };
typedef struct {
    int threads;
    int isa;
    int (*interrupted)(void);
} odd_options;
int odd_nearest(const odd_options *o, int metric, const double *x, int64_t n, const double *q, int64_t m, int64_t d, int64_t k, double *distances, int64_t *indices);
int odd_pairwise(const odd_options *o, int metric, const double *x, int64_t n, const double *y, int64_t m, int64_t d, double *out);
