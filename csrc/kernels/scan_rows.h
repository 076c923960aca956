/* Answers a batch of queries by comparing them with every row. */

static void start_scan(Collector *c, int64_t query, const Panels *panels, int64_t slot) {
    const odd_index *index = c->search->index;
    int64_t d = index->table.columns;
    collector_start(c, query);
    collector_set_gauge(c, scan_gauge(index->scan, index->metric, d, panels->lengths[slot]));
    if (!index->scan->sparse) return;
    c->ruler.origin = index->scan->frame->origin;
    c->ruler.occupied = index->scan->panels.occupied;
    c->ruler.query_occupied = panels->occupied + slot * occupied_words(d);
}

/* Offers a query the keys of a strip of rows. */
static void offer_strip(Collector *c, const float *keys, Side rows) {
    const odd_balls *balls = c->search->balls;
    Hits hits[STRIP / BATCH];
    if (c->search->k && c->limit == FLT_MAX) {
        float least[STRIP];
        collector_tighten(c, key_above_kth(keys, rows.count, c->search->k, least));
    }
    int count = balls ? sift(keys, rows.count, -INFINITY, balls->row_limits + rows.first, hits)
                      : sift(keys, rows.count, c->limit, NULL, hits);
    for (int i = 0; i < count; i++) {
        vf batch_keys[BATCH_VECTORS];
        vi batch_rows[BATCH_VECTORS];
        UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++) {
            batch_keys[v] = vf_load(keys + hits[i].first + v * LANES);
            batch_rows[v] = vi_counting(rows.first + hits[i].first + v * LANES);
        }
        collector_add(c, batch_keys, batch_rows, hits[i].bits);
    }
}

static void scan_rows(Worker *worker, void *context) {
    Search *search = context;
    const odd_index *index = search->index;
    int64_t n = round_up(index->table.rows, BATCH), most = MIN(search->count, BATCH);
    Packer packer = packer_open(worker, index, &search->queries);
    Panels panels = panels_take(&worker->scratch, worker->job, index->metric, most,
                                index->table.columns, SCAN_PANELS);
    float *keys =
        TAKE(&worker->scratch, worker->job, float, MIN(PANEL, round_up(most, QUAD)) * KEYS_STRIDE);
    Collector collectors[BATCH];
    for (int i = 0; i < most; i++) collector_open(&collectors[i], worker, search);
    EdgeWriter writer = {0};

    while (next_task(worker)) {
        int count = worker->end - worker->begin;
        report_progress(worker, search->count);
        pack_rows(&packer, search->order, worker->begin, count, &panels, 0, round_up(count, QUAD));
        for (int i = 0; i < count; i++)
            start_scan(&collectors[i], search_query(search, worker->begin + i), &panels, i);

        for (int64_t first = 0; first < n && keep_going(worker); first += STRIP) {
            Side rows = {&index->scan->panels, search->offsets, first, MIN(STRIP, n - first)};
            for (int q = 0; q < count; q += PANEL) {
                Side some = {&panels, panels.offsets, q, MIN(PANEL, count - q)};
                fill_strip(index->metric, some, rows, keys);
                for (int i = 0; i < some.count; i++)
                    offer_strip(&collectors[q + i], keys + i * KEYS_STRIDE, rows);
            }
        }
        for (int i = 0; i < count; i++) {
            collector_finish(&collectors[i]);
            collector_deliver(&collectors[i], search_query(search, worker->begin + i), &writer);
        }
    }
    if (search->edges) edges_close(worker->job, search->edges, &writer);
}
