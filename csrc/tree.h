/* The engine for tables with few or correlated columns: a tree of boxes, 16 to a node. */
#pragma once
#include "gauge.h"
#include "split.h"

enum { FANOUT = 16, LEAF_ALIGNMENT = 16 };

typedef struct {
    int32_t begin, size; /* its rows in the tree's order */
    int32_t node;        /* -1 for a leaf */
    int32_t first_row;   /* the lowest row number in it, which settles ties */
    int64_t values;      /* where a leaf's coordinates start */
} Child;

typedef struct {
    const Frame *frame; /* of its boxes and leaves; the parent's, unless that is too coarse */
    int children;
    Child child[FANOUT];
} Node;

typedef struct {
    int32_t *order;
    int32_t node_count;
    Node *nodes;    /* the root is the last */
    double *bounds; /* by node, child, low or high, column: exact */
    float *boxes;   /* by node, column, low or high, child: in the node's frame */
    float *values;  /* by leaf, column, row: in the node's frame */
} Tree;

Tree *tree_build(Job *job, const odd_table *table, Arena *arena);

INLINE double *tree_bounds(const Tree *tree, int64_t columns, int64_t node, int child) {
    return tree->bounds + (node * FANOUT + child) * 2 * columns;
}

INLINE int64_t leaf_stride(const Child *leaf) { return round_up(leaf->size, LEAF_ALIGNMENT); }
