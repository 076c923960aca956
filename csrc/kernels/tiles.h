/* The keys of a few queries against a strip of rows, a tile of registers at a time. */

enum { TILE_ROWS = TILE_VECTORS * LANES, STRIP = 1024, KEYS_STRIDE = STRIP + 16 };

/* Where a quad's keys come from, and the offsets to use for each side. */
typedef struct {
    const Panels *panels;
    const float *offsets;
    int64_t first, count;
} Side;

INLINE void fill_tile(int metric, Side queries, int64_t query, Side rows, int64_t row,
                      float *keys) {
    const int32_t *query_words = words_of(queries.panels, query), *row_words[TILE_VECTORS];
    UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++)
        row_words[v] = words_of(rows.panels, row + v * LANES);
    const int32_t *active = queries.panels->active + query / QUAD * (queries.panels->width + 1);

    vi sums[QUAD][TILE_VECTORS] = {0};
    for (int i = 1, count = active[0]; i <= count; i++) {
        int64_t at = active[i];
        vi word[TILE_VECTORS];
        UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++) word[v] = vi_load(row_words[v] + at);
        UNROLLED_FOR (int q = 0; q < QUAD; q++) {
            vi own = vi_all(query_words[at + q]);
            UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++)
                sums[q][v] = metric == ODD_EUCLIDEAN
                                 ? vi_add_dot(sums[q][v], own, word[v])
                                 : (vi)add_gap(metric, (vf)sums[q][v], (vf)own - (vf)word[v]);
        }
    }

    UNROLLED_FOR (int v = 0; v < TILE_VECTORS; v++) {
        vf offsets = vf_load(rows.offsets + row + v * LANES);
        vf steps = vf_load(rows.panels->steps + row + v * LANES) * -2;
        UNROLLED_FOR (int q = 0; q < QUAD; q++) {
            vf key = offsets + queries.offsets[query + q];
            if (metric != ODD_EUCLIDEAN) key += (vf)sums[q][v];
            else
                key = vf_add_product(key, __builtin_convertvector(sums[q][v], vf) * steps,
                                     vf_all(queries.panels->steps[query + q]));
            vf_store(keys + q * KEYS_STRIDE + v * LANES, key);
        }
    }
}

INLINE void fill_strip_as(int metric, Side queries, Side rows, float *keys) {
    for (int64_t r = 0; r < rows.count; r += TILE_ROWS)
        for (int64_t q = 0; q < queries.count; q += QUAD)
            fill_tile(metric, queries, queries.first + q, rows, rows.first + r,
                      keys + q * KEYS_STRIDE + r);
}

/* Up to PANEL queries against whole batches of rows, STRIP at most. */
static void fill_strip(int metric, Side queries, Side rows, float *keys) {
    FOR_METRIC(metric, fill_strip_as(constant, queries, rows, keys));
}
