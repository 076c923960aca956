#include "gauge.h"

enum { SAMPLES = 27 };

INLINE double median_of_three(double a, double b, double c) {
    double low = MIN(a, b), high = MAX(a, b), capped = MIN(high, c);
    return MAX(low, capped);
}

/* A median of medians ignores outliers, and turns a column's usual value into exactly zero. */
void frame_centre(Frame *frame, const odd_table *table, const int32_t *rows, int64_t count) {
    const double *sample[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        int64_t position = sample_position(i, SAMPLES, count);
        sample[i] = row_of(table, rows ? rows[position] : position);
    }
    for (int64_t j = 0; j < table->columns; j++) {
        double value[SAMPLES];
        for (int i = 0; i < SAMPLES; i++) value[i] = sample[i][j];
        for (int left = SAMPLES / 3; left; left /= 3)
            for (int i = 0; i < left; i++)
                value[i] = median_of_three(value[i], value[i + left], value[i + 2 * left]);
        frame->half_origin[j] = value[0] * 0.5;
    }
}

double frame_scale(double size, int exponent) {
    int shift = exponent - ilogb(fmin(fmax(size, DBL_MIN), DBL_MAX));
    return ldexp(1, MAX(-1000, MIN(shift, 1000)));
}
