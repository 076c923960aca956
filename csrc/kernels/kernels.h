/* The algorithms, written once. Each file in simd/ includes them after its primitives.
 * A file here may use those above it. */
// clang-format off
#include "distances.h"
#include "unit_rows.h"
#include "pairwise.h"
#include "sort.h"
#include "keys.h"
#include "collector.h"
#include "walk_tree.h"
#include "least_keys.h"
#include "walk_packets.h"
#include "tree_queries.h"
#include "pack.h"
#include "tiles.h"
#include "scan_rows.h"
#include "sieve.h"
#include "scan_pairs.h"
#include "shortlist.h"
#include "rank_cells.h"
#include "cell_balls.h"
#include "scan_cells.h"
#include "columns.h"
#include "walk_forest.h"
#include "order_rows.h"
#include "grow_forest.h"
// clang-format on

#define KERNELS(isa)                                                                               \
    {                                                                                              \
        isa, pairwise, among, scale_rows, pack_table, walk_tree, scan_rows, scan_pairs,            \
            average_cells, rank_cells, scan_cells, walk_forest, order_rows, grow_trees             \
    }
