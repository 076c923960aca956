/* Decision trees, arranged so that a vector of rows can go through every cut without a branch. */
#pragma once
#include "job.h"

/* Leaves are numbered from left to right, tree after tree. A cut lies above those from `first` up
 * to `end`, and those from `middle` on are on its right. */
typedef struct {
    int32_t first, middle, end;
    float threshold;
} Cut;

typedef struct {
    int32_t column;
    float weight;
} Term;

struct odd_forest {
    int64_t trees, width, columns;
    int32_t *first_leaf; /* of each tree, and past the last. A tree has one leaf more than cuts. */
    Cut *cuts;           /* each before those on its left, and these before those on its right */
    Term *terms;         /* `width` for each cut */
    double *values;      /* by leaf */
    Arena memory;
};

/* Rows to send through a forest: a scaled table, or float32 values in column order. */
typedef struct {
    const odd_forest *forest;
    odd_scaled_table scaled;
    const float *by_column;
    int64_t rows;
    double *sums;
} ForestWalk;

enum { FOREST_TASK_ROWS = 128 };
