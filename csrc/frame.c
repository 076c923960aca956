#include "gauge.h"

enum { SAMPLES = 27, TYPICAL_EXPONENT = 4, LARGEST_SHIFT = 1000 };

INLINE double median_of_three(double a, double b, double c) {
    double low = MIN(a, b), high = MAX(a, b), capped = MIN(high, c);
    return MAX(low, capped);
}

/* A median of medians ignores outliers, and turns a column's usual value into exactly zero. */
static double robust_centre(const odd_table *table, const int64_t *sample, int64_t column) {
    double value[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) value[i] = value_at(table, sample[i], column);
    for (int left = SAMPLES / 3; left; left /= 3)
        for (int i = 0; i < left; i++)
            value[i] = median_of_three(value[i], value[i + left], value[i + 2 * left]);
    return value[0];
}

/* The median of the rows' largest offsets from the origin, leaving out zeros. */
static double typical_size(const odd_table *table, const int64_t *sample, const double *origin) {
    double sorted[SAMPLES];
    int count = 0;
    for (int i = 0; i < SAMPLES; i++) {
        double size = 0;
        for (int64_t j = 0; j < table->columns; j++) {
            double offset = fabs(value_at(table, sample[i], j) - origin[j]);
            size = MAX(size, offset);
        }
        if (size == 0) continue;
        int place = count++;
        for (; place && sorted[place - 1] > size; place--) sorted[place] = sorted[place - 1];
        sorted[place] = MIN(size, DBL_MAX);
    }
    return count ? sorted[count / 2] : 1;
}

const Frame *frame_fit(Job *job, Arena *arena, const odd_table *table, const int32_t *rows,
                       int64_t count) {
    Frame *frame = TAKE(arena, job, Frame, 1);
    double *origin = TAKE(arena, job, double, table->columns);
    if (!frame || !origin) return NULL;
    int64_t sample[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        int64_t position = sample_position(i, SAMPLES, count);
        sample[i] = rows ? rows[position] : position;
    }
    for (int64_t j = 0; j < table->columns; j++) origin[j] = robust_centre(table, sample, j);
    int shift = TYPICAL_EXPONENT - ilogb(typical_size(table, sample, origin));
    *frame = (Frame){origin, ldexp(1, MAX(-LARGEST_SHIFT, MIN(shift, LARGEST_SHIFT)))};
    return frame;
}
