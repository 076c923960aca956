#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include "oddkit.h"
static inline double distance(int metric, const double *a, const double *b, int64_t d) {
    double s = 0, m = 0;
    if (metric == ODD_MANHATTAN) { for (int64_t j = 0; j < d; j++) s += fabs(a[j] - b[j]); return s < DBL_MAX ? s : DBL_MAX; }
    if (metric != ODD_CHEBYSHEV) {
        for (int64_t j = 0; j < d; j++) s += (a[j] - b[j]) * (a[j] - b[j]);
        if (metric == ODD_COSINE) return a[d - 1] != b[d - 1] ? 1 : s / 2;
        if (s > 1e-280 && s < 1e300) return sqrt(s);
    }
    for (int64_t j = 0; j < d; j++) { double t = fabs(a[j] - b[j]); m = t > m ? t : m; }
    if (m > DBL_MAX) return DBL_MAX;
    if (metric == ODD_CHEBYSHEV || m == 0) return m;
    int e = ilogb(m);
    s = 0;
    for (int64_t j = 0; j < d; j++) { double t = ldexp(a[j] - b[j], -e); s += t * t; }
    return fmin(ldexp(sqrt(s), e), DBL_MAX);
}
typedef struct { int metric; const double *x, *q; int64_t n, m, d, k, next; double *dist; int64_t *idx; } job;
static void *work(void *p) {
    job *w = p;
    for (int64_t i; (i = __atomic_fetch_add(&w->next, 1, __ATOMIC_RELAXED)) < w->m;) {
        const double *q = (w->q ? w->q : w->x) + i * w->d;
        double *D = w->dist + i * w->k; int64_t *I = w->idx + i * w->k, c = 0;
        for (int64_t r = 0; r < w->n; r++) {
            if (!w->q && r == i) continue;
            double t = distance(w->metric, q, w->x + r * w->d, w->d);
            if (c == w->k && t >= D[c - 1]) continue;
            int64_t s = c < w->k ? c++ : c - 1;
            for (; s && D[s - 1] > t; s--) D[s] = D[s - 1], I[s] = I[s - 1];
            D[s] = t, I[s] = r;
        }
    }
    return 0;
}
int odd_nearest(const odd_options *o, int metric, const double *x, int64_t n, const double *q, int64_t m, int64_t d, int64_t k, double *distances, int64_t *indices) {
    job w = {metric, x, q, n, m, d, k, 0, distances, indices};
    pthread_t t[64]; int c = 0;
    while (m > 64 && c < o->threads - 1 && c < 64 && !pthread_create(t + c, 0, work, &w)) c++;
    work(&w);
    while (c) pthread_join(t[--c], 0);
    return 0;
}
int odd_pairwise(const odd_options *o, int metric, const double *x, int64_t n, const double *y, int64_t m, int64_t d, double *out) {
    for (int64_t i = 0; i < n; i++) for (int64_t j = 0; j < m; j++) out[i * m + j] = distance(metric, x + i * d, y + j * d, d);
    return 0;
}
