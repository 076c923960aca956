/* The engine of approximate search: a scan's rows, grouped by k-means into cells of near rows. A
 * query is compared only with the rows of a few cells. docs/approximate-search.md has the method.
 */
#pragma once
#include "scan.h"

struct odd_cells {
    const odd_index *index;
    int64_t count, k, spare;
    int32_t *members; /* the rows, cell by cell; a row's place here is its slot */
    int32_t *starts;  /* each cell's first slot, and then the number of slots */
    int32_t *of_row;
    Panels panels, centres;
    Arena memory;
};

INLINE int cells_panel_kind(const odd_cells *cells) {
    return cells->spare ? COARSE_PANELS : FINE_PANELS;
}

/* Asks for the mean of each cell's members. */
typedef struct {
    const odd_cells *cells;
    double *means;
} Averaging;

/* Asks for the cells nearest to some queries. */
typedef struct {
    const odd_cells *cells;
    const odd_table *queries;
    const int32_t *rows;  /* of the queries; NULL for all, in turn */
    const Panels *packed; /* those rows, in that order, if they are packed already */
    int64_t probes;
    int32_t *out;
} Ranking;
