/* The two steps of k-means: finding a row's nearest centres, and a cell's mean. */

/* Queries that one worker takes from cell to cell. Each has its words together, to be gathered. */
typedef struct {
    const Ranking *ranking;
    Panels rows;
    Packer packer;
    Panels packing; /* one panel, for queries that are not packed yet */
    float *keys;    /* of a panel of visitors against a strip */
    Entry *nearest; /* their shortlists of cells */
} Visitors;

static Visitors visitors_open(Worker *worker, const Ranking *ranking, int64_t most) {
    const odd_index *index = ranking->cells->index;
    Arena *scratch = &worker->scratch;
    Job *job = worker->job;
    int kind = cells_panel_kind(ranking->cells);
    return (Visitors){
        ranking,
        panels_take(scratch, job, index->metric, most, index->table.columns, kind),
        packer_open(worker, index, ranking->queries),
        panels_take(scratch, job, index->metric, PANEL, index->table.columns, kind),
        TAKE(scratch, job, float, PANEL *KEYS_STRIDE),
        TAKE(scratch, job, Entry, PANEL * ranking->probes),
    };
}

/* Makes `count` queries, from position `from` on, the visitors. */
static void admit(Visitors *visitors, int64_t from, int64_t count) {
    const Ranking *ranking = visitors->ranking;
    const Panels *source = ranking->packed ? ranking->packed : &visitors->packing;
    const Panels rows = visitors->rows;
    int32_t bias = rows.totals ? BYTE_BIAS * 0x01010101u : 0;
    for (int64_t i = 0; i < count; i++) {
        int some = MIN(PANEL, count - i);
        if (!ranking->packed && i % PANEL == 0)
            pack_rows(&visitors->packer, ranking->rows, from + i, some, source, 0, some);
        int64_t slot = ranking->packed ? from + i : i % PANEL;
        const int32_t *words = words_of(source, slot);
        for (int64_t w = 0; w < rows.width; w++)
            rows.words[i * rows.width + w] = words[w * PANEL] ^ bias;
        rows.steps[i] = source->steps[slot];
        rows.offsets[i] = source->offsets[slot];
        rows.lengths[i] = source->lengths[slot];
    }
}

/* Fills the keys of up to a panel of the visitors against some rows. */
INLINE void compare(const Visitors *visitors, const int32_t *chosen, int count, Side rows) {
    int32_t quads[PANEL];
    for (int i = 0; i < PANEL; i++) quads[i] = chosen[MIN(i, count - 1)];
    Side queries = {&visitors->rows, visitors->rows.offsets, 0, count, quads};
    fill_strip_gathered(visitors->ranking->cells->index->metric, queries, rows, visitors->keys);
}

/* Writes the nearest cells of the first `count` visitors. */
static void rank_visitors(Worker *worker, const Visitors *visitors, int64_t count, int32_t *out) {
    const odd_cells *cells = visitors->ranking->cells;
    int64_t probes = visitors->ranking->probes;
    for (int64_t first = 0; first < count && keep_going(worker); first += PANEL) {
        int32_t chosen[PANEL], some = MIN(PANEL, count - first);
        for (int i = 0; i < PANEL; i++) chosen[i] = first + i;
        shortlist_clear(visitors->nearest, some * probes);
        for (int64_t cell = 0; cell < cells->count; cell += STRIP) {
            Side centres = {&cells->centres, cells->centres.offsets, cell,
                            MIN(STRIP, cells->count - cell)};
            compare(visitors, chosen, some, centres);
            for (int i = 0; i < some; i++)
                shortlist_offer_strip(visitors->nearest + i * probes, probes,
                                      visitors->keys + i * KEYS_STRIDE, centres.count, NULL, cell);
        }
        for (int64_t i = 0; i < some * probes; i++)
            out[first * probes + i] = entry_row(visitors->nearest[i]);
    }
}

static void rank_cells(Worker *worker, void *context) {
    const Ranking *ranking = context;
    Visitors visitors = visitors_open(worker, ranking, BATCH);
    while (next_task(worker)) {
        int64_t count = worker->end - worker->begin;
        admit(&visitors, worker->begin, count);
        rank_visitors(worker, &visitors, count, ranking->out + worker->begin * ranking->probes);
    }
}

static void average_cells(Worker *worker, void *context) {
    const Averaging *averaging = context;
    const odd_cells *cells = averaging->cells;
    const odd_table *table = &cells->index->table;
    int64_t d = table->columns;
    double *room = row_room(worker, table);
    while (next_task(worker)) {
        int64_t begin = cells->starts[worker->begin], end = cells->starts[worker->end];
        double *mean = averaging->means + worker->begin * d, weight = 1.0 / (end - begin);
        memset(mean, 0, d * sizeof *mean);
        for (int64_t slot = begin; slot < end; slot++) {
            if (slot + 2 < end) prefetch_row(table, cells->members[slot + 2]);
            const double *row = read_row(table, cells->members[slot], room);
            for (int64_t j = 0; j < d; j++) mean[j] += row[j] * weight;
        }
    }
}
