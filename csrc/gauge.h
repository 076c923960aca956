/* Searches sift rows by a cheap float32 "key" that stands for the distance. A gauge holds the
 * proven error of one query's keys; docs/exact-search.md derives it. For a scaled distance D,
 *
 *     max(0, D (1 - relative) - slack)^p - blur  <=  key  <=  (D (1 + relative) + slack)^p + blur
 *
 * where p is 2 for Euclidean and cosine distances and 1 for the others. */
#pragma once
#include "job.h"

/* Scaled coordinates are clamped to this, so that no key overflows. */
#define FARTHEST 0x1p44

/* Keys are computed on (x - origin) * scale, where the scale is a power of two. */
typedef struct {
    const double *origin;
    double scale;
} Frame;

typedef struct {
    int metric;
    double scale, unscale;
    double length; /* of the query in the frame */
    double relative, slack, blur;
} Gauge;

/* A frame that suits most of `count` rows: those listed, or the first ones if `rows` is NULL. */
const Frame *frame_fit(Job *job, Arena *arena, const odd_table *table, const int32_t *rows,
                       int64_t count);

/* For scalars or vectors. Halving first keeps the difference from overflowing. */
#define UNCLAMPED(value, origin, scale) (((value) * 0.5 - (origin) * 0.5) * (2 * (scale)))

INLINE double frame_coordinate(const Frame *frame, int64_t column, double value) {
    double scaled = UNCLAMPED(value, frame->origin[column], frame->scale);
    scaled = MIN(scaled, FARTHEST);
    return MAX(scaled, -FARTHEST);
}

INLINE bool has_squared_keys(int metric) { return metric == ODD_EUCLIDEAN || metric == ODD_COSINE; }

/* For keys summed from differences of float32 coordinates. */
INLINE Gauge float_gauge(int metric, int64_t columns, double scale, double length) {
    double relative = (columns + 8) * 0x1p-23;
    return (Gauge){metric, scale, 1 / scale, length, relative, length * 0x1p-22 + 0x1p-38, 0};
}

/* For keys from dot products of rows that were rounded to 16 bits. */
INLINE Gauge integer_gauge(int metric, int64_t columns, double scale, double length) {
    double rounding = sqrt(columns) * (0.501 / 32767);
    return (Gauge){metric,
                   scale,
                   1 / scale,
                   length,
                   rounding + 0x1p-19,
                   2 * rounding * length + 0x1p-38,
                   length * length * 0x1p-18};
}

/* The upper bound above, before slack and blur, as a scaled distance. */
INLINE double gauge_stretch(const Gauge *gauge, double distance) {
    if (distance >= DBL_MAX) return INFINITY; /* distances saturate there */
    if (gauge->metric == ODD_COSINE) distance = sqrt(2 * distance) + 0x1p-500;
    return distance * gauge->scale * (1 + gauge->relative);
}

INLINE float float_above(double value) { return value < 0x1p126 ? value * (1 + 0x1p-22) : FLT_MAX; }

/* No row within `distance` has a key above this. */
INLINE float gauge_limit(const Gauge *gauge, double distance) {
    double bound = gauge_stretch(gauge, distance) + gauge->slack;
    return float_above((has_squared_keys(gauge->metric) ? bound * bound : bound) + gauge->blur);
}

/* No row whose key is at most `key` is farther than this. */
INLINE double gauge_reach(const Gauge *gauge, float key) {
    double bound = MAX(key, 0) + gauge->blur;
    bound = has_squared_keys(gauge->metric) ? sqrt(bound) : bound;
    bound = (bound + gauge->slack) * (1 + 2 * gauge->relative);
    if (bound + gauge->length >= FARTHEST / 2) return INFINITY; /* it may have been clamped */
    bound *= gauge->unscale;
    return gauge->metric == ODD_COSINE ? bound * bound / 2 + 0x1p-1000 : bound;
}
