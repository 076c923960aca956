/* Orders rows so that near ones lie together, by splitting them again and again on one column. */
#pragma once
#include "job.h"

/* The rows from begin up to end in the order, and how they were split (-1 for a leaf). */
typedef struct {
    int32_t begin, end, split;
} Range;

typedef struct {
    int32_t middle, left, right;
} Split;

typedef struct {
    int32_t *order; /* row numbers, ascending within each leaf, with BATCH spare entries */
    Split *splits;
    Range whole;
} Partition;

/* No leaf has more than BATCH rows. The order is taken from `keep`, the splits from `scratch`. */
Partition split_rows(Job *job, const odd_table *table, Arena *keep, Arena *scratch);

INLINE int32_t range_size(Range range) { return range.end - range.begin; }

INLINE void range_halves(const Partition *partition, Range range, Range *left, Range *right) {
    Split split = partition->splits[range.split];
    *left = (Range){range.begin, split.middle, split.left};
    *right = (Range){split.middle, range.end, split.right};
}
