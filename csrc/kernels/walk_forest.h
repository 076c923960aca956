/* Sends a band of rows through a forest. Following each row's own path would take a gather at
 * every step, so all rows meet every cut instead, and each holds the leftmost leaf that it may
 * still reach. A row is at a cut just when it holds the cut's first leaf.
 *
 *          A            cut   first  middle     a row that goes right at A, then left at C
 *        /   \           A      0      2        holds 0, so it is at A, and now holds 2
 *       B     C          B      0      1        holds 2, so it is not at B
 *      / \   / \         C      2      3        holds 2, so it is at C, and stays
 *     0   1 2   3
 */

enum { BAND_VECTORS = 8, BAND = BAND_VECTORS * LANES };
/* Asking whether any row is at a cut pays off when it can spare this many others. */
enum { LEAVES_WORTH_SKIPPING = 96 };

/* Scales and transposes a square of values; what lies outside the table repeats or is zero. */
INLINE void load_square(const odd_scaled_table *scaled, int64_t row, int rows, int64_t column,
                        int columns, float *out) {
    vd origin = vd_load_first(scaled->origin + column, columns);
    vd scale = vd_load_first(scaled->scale + column, columns);
    vd square[DOUBLE_LANES], next[DOUBLE_LANES];
    UNROLLED_FOR (int i = 0; i < DOUBLE_LANES; i++) {
        vd values = vd_load_first(row_of(&scaled->table, row + MIN(i, rows - 1)) + column, columns);
        square[i] = scaled_values(values, origin, scale);
    }
    UNROLLED_FOR (int round = 1; round < DOUBLE_LANES; round *= 2) {
        UNROLLED_FOR (int i = 0; i < DOUBLE_LANES / 2; i++) {
            next[i] = vd_evens(square[2 * i], square[2 * i + 1]);
            next[i + DOUBLE_LANES / 2] = vd_odds(square[2 * i], square[2 * i + 1]);
        }
        UNROLLED_FOR (int i = 0; i < DOUBLE_LANES; i++) square[i] = next[i];
    }
    UNROLLED_FOR (int j = 0; j < DOUBLE_LANES; j++)
        *(half_vf *)(out + j * BAND) = narrowed(square[j]);
}

INLINE void load_band(const ForestWalk *walk, int64_t row, int rows, float *band) {
    int64_t columns = walk->forest->columns;
    if (walk->by_column) {
        for (int64_t j = 0; j < columns; j++)
            memcpy(band + j * BAND, walk->by_column + j * walk->rows + row, rows * sizeof(float));
        return;
    }
    for (int i = 0; i < rows; i += DOUBLE_LANES)
        for (int64_t j = 0; j < columns; j += DOUBLE_LANES)
            load_square(&walk->scaled, row + i, rows - i, j, MIN(columns - j, DOUBLE_LANES),
                        band + j * BAND + i);
}

INLINE bool any_holds(const vi *held, int vectors, int32_t leaf) {
    vi found = vi_all(0);
    UNROLLED_FOR (int v = 0; v < vectors; v++) found = vi_min(found, held[v] == leaf);
    return vi_least(found);
}

/* Writes the leaf that each row of the band reaches in one tree. */
INLINE void find_leaves(const odd_forest *forest, int64_t tree, const float *band, int vectors,
                        bool is_oblique, int32_t *leaves) {
    int64_t width = is_oblique ? forest->width : 1;
    int64_t worth_skipping = LEAVES_WORTH_SKIPPING / width + 2;
    vi held[BAND_VECTORS];
    UNROLLED_FOR (int v = 0; v < vectors; v++) held[v] = vi_all(forest->first_leaf[tree]);
    int64_t end = forest->first_leaf[tree + 1] - tree - 1;
    for (int64_t i = forest->first_leaf[tree] - tree; i < end; i++) {
        Cut cut = forest->cuts[i];
        if (cut.end - cut.first > worth_skipping && !any_holds(held, vectors, cut.first)) {
            i += cut.end - cut.first - 2;
            continue;
        }
        vf values[BAND_VECTORS] = {0};
        for (int64_t j = 0; j < width; j++) {
            Term term = forest->terms[i * width + j];
            UNROLLED_FOR (int v = 0; v < vectors; v++) {
                vf x = vf_load(band + (int64_t)term.column * BAND + v * LANES);
                values[v] = is_oblique ? values[v] + x * term.weight : x;
            }
        }
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            held[v] = vi_replace_above(held[v], vi_all(cut.first), vi_all(cut.middle), values[v],
                                       vf_all(cut.threshold));
    }
    UNROLLED_FOR (int v = 0; v < vectors; v++) vi_store(leaves + v * LANES, held[v]);
}

static void walk_forest(Worker *worker, void *context) {
    const ForestWalk *walk = context;
    const odd_forest *forest = walk->forest;
    int64_t cells = round_up(forest->columns, DOUBLE_LANES) * BAND;
    float *band = TAKE(&worker->scratch, worker->job, float, cells);
    if (!band) return;
    memset(band, 0, cells * sizeof(float));
    while (next_task(worker))
        for (int64_t row = worker->begin; row < worker->end; row += BAND) {
            int rows = MIN(BAND, worker->end - row);
            load_band(walk, row, rows, band);
            double sums[BAND] = {0};
            int32_t leaves[BAND];
            for (int64_t tree = 0; tree < forest->trees; tree++) {
                bool is_oblique = forest->width > 1;
                if (rows <= LANES) find_leaves(forest, tree, band, 1, is_oblique, leaves);
                else if (is_oblique) find_leaves(forest, tree, band, BAND_VECTORS, true, leaves);
                else find_leaves(forest, tree, band, BAND_VECTORS, false, leaves);
                for (int i = 0; i < rows; i++) sums[i] += forest->values[leaves[i]];
            }
            memcpy(walk->sums + row, sums, rows * sizeof(double));
        }
}
