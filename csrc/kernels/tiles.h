/* The keys of a few queries against a strip of rows, a tile of registers at a time. */

enum { TILE_ROWS = TILE_VECTORS * LANES, STRIP = 1024, KEYS_STRIDE = STRIP + BATCH + 16 };

/* Where a quad's keys come from, and the offsets to use for each side. */
typedef struct {
    const Panels *panels;
    const float *offsets;
    int64_t first, count;
    /* Queries may be gathered instead: `first` and `count` then refer to this list of slots, and
     * each slot's words lie together, with BYTE_BIAS added if they are coarse. It is read up to a
     * whole quad. */
    const int32_t *gathered;
} Side;

/* So many words of the queries and of a tile stay in the first cache together. */
enum { WORDS_A_PASS = 128 };

/* A word takes longer from a list than in turn. */
INLINE bool skips_words(ActiveWords active, int64_t width) { return 5 * active.count < 4 * width; }

enum { BYTE_PRODUCTS = -1 }; /* in place of ODD_EUCLIDEAN, for coarse panels */

/* The first words of a tile's v-th vector of rows, given those of its first row. */
INLINE const int32_t *vector_words(const int32_t *words, int64_t width, int v) {
    return words + v * LANES / PANEL * PANEL * width + v * LANES % PANEL;
}

INLINE void add_word(int metric, int vectors, vi sums[][TILE_VECTORS], const int32_t **query_words,
                     int64_t query_at, const int32_t **row_words, int64_t row_at) {
    vi word[TILE_VECTORS];
    UNROLLED_FOR (int v = 0; v < vectors; v++) word[v] = vi_load(row_words[v] + row_at);
    UNROLLED_FOR (int q = 0; q < QUAD; q++) {
        vi own = vi_all(query_words[q][query_at]);
        if (metric == ODD_EUCLIDEAN && vectors == TILE_VECTORS) {
            vi_add_dots(sums[q], own, word);
            continue;
        }
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sums[q][v] = metric == BYTE_PRODUCTS ? vi_add_byte_dot(sums[q][v], own, word[v])
                         : metric == ODD_EUCLIDEAN
                             ? vi_add_dot(sums[q][v], own, word[v])
                             : (vi)add_gap(metric, (vf)sums[q][v], (vf)own - (vf)word[v]);
    }
}

/* The words that one pass over a strip adds up. Between passes, `keys` holds the sums. */
typedef struct {
    int64_t begin, end;
} Pass;

/* A pair has the same key whichever of its rows is the query. */
INLINE void fill_tile(int metric, bool gathers, int vectors, Side queries, int64_t query, Side rows,
                      int64_t row, Pass pass, float *keys) {
    int64_t width = queries.panels->width, slots[QUAD];
    const int32_t *query_words[QUAD], *row_words[TILE_VECTORS];
    const int32_t *quad = words_of(queries.panels, gathers ? 0 : query),
                  *words = words_of(rows.panels, row);
    __asm__("" : "+r"(quad), "+r"(words)); /* or gcc adds up each address anew for every word */
    UNROLLED_FOR (int q = 0; q < QUAD; q++) {
        slots[q] = gathers ? queries.gathered[query + q] : query + q;
        query_words[q] = gathers ? queries.panels->words + slots[q] * width : quad + q;
    }
    UNROLLED_FOR (int v = 0; v < vectors; v++) row_words[v] = vector_words(words, width, v);
    ActiveWords active =
        gathers ? (ActiveWords){NULL, width} : queries.panels->active[query / QUAD];

    vi sums[QUAD][TILE_VECTORS] = {0};
    if (metric == BYTE_PRODUCTS)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            UNROLLED_FOR (int q = 0; q < QUAD; q++)
                sums[q][v] = vi_load(rows.panels->totals + row + v * LANES) * -BYTE_BIAS -
                             vi_load(rows.panels->negatives + row + v * LANES) * FLIPS_BYTES;
    if (pass.begin)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            UNROLLED_FOR (int q = 0; q < QUAD; q++)
                sums[q][v] = vi_load(keys + q * KEYS_STRIDE + v * LANES);
    if (!gathers && skips_words(active, width) && pass.end - pass.begin == width)
        for (int64_t i = 0; i < active.count; i++) {
            /* The processor cannot guess which of the next tile's words will be read. */
            UNROLLED_FOR (int v = 0; v < vectors; v += PANEL / LANES)
                __builtin_prefetch(row_words[v] + round_up(TILE_ROWS, PANEL) * width +
                                   active.at[i]);
            add_word(metric, vectors, sums, query_words, active.at[i], row_words, active.at[i]);
        }
    else
#pragma GCC unroll 2
        for (int64_t w = pass.begin; w < pass.end; w++)
            add_word(metric, vectors, sums, query_words, gathers ? w : w * PANEL, row_words,
                     w * PANEL);
    if (pass.end < width) {
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            UNROLLED_FOR (int q = 0; q < QUAD; q++)
                vi_store(keys + q * KEYS_STRIDE + v * LANES, sums[q][v]);
        return;
    }

    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        vf offsets = vf_load(rows.offsets + row + v * LANES);
        vf steps = vf_load(rows.panels->steps + row + v * LANES) * -2;
        UNROLLED_FOR (int q = 0; q < QUAD; q++) {
            vf key = offsets + queries.offsets[slots[q]];
            vf dots = __builtin_convertvector(sums[q][v], vf),
               unit = steps * queries.panels->steps[slots[q]];
            if (metric != ODD_EUCLIDEAN && metric != BYTE_PRODUCTS) key += (vf)sums[q][v];
            else if (gathers)
                key += dots * unit; /* these decide a result, so no processor may fuse them */
            else key = vf_add_product(key, dots, unit);
            vf_store(keys + q * KEYS_STRIDE + v * LANES, key);
        }
    }
}

INLINE void fill_strip_as(int metric, bool gathers, Side queries, Side rows, float *keys) {
    const Panels own = *queries.panels, others = *rows.panels; /* no store can change copies */
    queries.panels = &own, rows.panels = &others;
    int64_t width = own.width, step = width;
    if (!gathers && !skips_words(own.active[queries.first / QUAD], width))
        step = pieces(width, pieces(width, WORDS_A_PASS));
    for (Pass pass = {0, step}; pass.begin < width;
         pass = (Pass){pass.end, MIN(pass.end + step, width)})
        for (int64_t r = 0; r < rows.count; r += TILE_ROWS)
            for (int64_t q = 0; q < queries.count; q += QUAD) {
                float *out = keys + q * KEYS_STRIDE + r;
                if (gathers && rows.count - r <= TILE_ROWS / 2)
                    fill_tile(metric, gathers, TILE_VECTORS / 2, queries, queries.first + q, rows,
                              rows.first + r, (Pass){0, width}, out);
                else
                    fill_tile(metric, gathers, TILE_VECTORS, queries, queries.first + q, rows,
                              rows.first + r, gathers ? (Pass){0, width} : pass, out);
            }
}

INLINE bool is_hidden(const float *offsets) {
    int row = 0;
    while (row < TILE_ROWS && offsets[row] == INFINITY) row++;
    return row == TILE_ROWS;
}

/* Up to PANEL queries against whole batches of rows, STRIP at most. */
static void fill_strip(int metric, Side queries, Side rows, float *keys) {
    /* The rows that pad a table have only infinite keys. */
    while (rows.count && is_hidden(rows.offsets + rows.first + rows.count - TILE_ROWS)) {
        rows.count -= TILE_ROWS;
        for (int64_t q = 0; q < queries.count; q++)
            for (int i = 0; i < TILE_ROWS; i++) keys[q * KEYS_STRIDE + rows.count + i] = INFINITY;
    }
    FOR_METRIC(metric, fill_strip_as(constant, false, queries, rows, keys));
}

/* The same for gathered queries. The rows begin a panel, and their keys are padded with infinity
 * to a whole batch. */
static void fill_strip_gathered(int metric, Side queries, Side rows, float *keys) {
    if (rows.panels->totals) fill_strip_as(BYTE_PRODUCTS, true, queries, rows, keys);
    else FOR_METRIC(metric, fill_strip_as(constant, true, queries, rows, keys));
    for (int64_t q = 0; q < queries.count && rows.count % BATCH; q++)
        UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++)
            vf_store(keys + q * KEYS_STRIDE + rows.count + v * LANES, vf_all(INFINITY));
}
