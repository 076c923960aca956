/* What growing isolation trees hands to the kernels. */
#pragma once
#include "forest.h"

typedef struct {
    odd_table table;
    int32_t *order;
} Ordering;

typedef struct {
    double number; /* a cut's threshold, or a leaf's value */
    int32_t right; /* the left child is the next node; -1 for a leaf */
} GrownNode;

typedef struct {
    GrownNode *nodes;
    Term *terms; /* `width` for each node */
    int64_t count;
} Grown;

/* The table, the order and the plan's array are borrowed while the trees grow. */
struct odd_grove {
    odd_scaled_table scaled;
    const int32_t *order;
    odd_isolation plan;
    int max_depth;
    Grown *trees;
    Arena memory;
};
