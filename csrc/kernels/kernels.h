/* The algorithms, written once. Each file in simd/ includes them after its primitives.
 * A file here may use those above it. */
// clang-format off
#include "distances.h"
#include "pairwise.h"
#include "sort.h"
#include "keys.h"
#include "collector.h"
#include "walk_tree.h"
#include "pack.h"
#include "tiles.h"
#include "scan_rows.h"
#include "scan_pairs.h"
#include "columns.h"
#include "walk_forest.h"
#include "order_rows.h"
#include "grow_forest.h"
// clang-format on

#define KERNELS(isa)                                                                               \
    {isa,       pairwise,   among,       pack_index, walk_tree,                                    \
     scan_rows, scan_pairs, walk_forest, order_rows, grow_trees}
