/* Takes a search's queries to the tree, in packets where that pays and else one by one. */

enum { KEYS_BETWEEN_POLLS = 1 << 16 };

/* Queries come in the tree's order, which scatters their rows and their answers in memory.
 * Rows are fetched well ahead, as they are often the earlier queries' neighbours. */
INLINE void prefetch_after(const Search *search, int64_t at, int64_t end) {
    const double *row =
        row_of(&search->queries, search_query(search, MIN(at + BATCH, search->count - 1)));
    for (int64_t j = 0; j < MIN(search->queries.columns, 32) + 7; j += 8)
        __builtin_prefetch(row + MIN(j, search->queries.columns - 1));
    int64_t k = search->k - search->drops_self, next = search_query(search, MIN(at + 2, end - 1));
    for (int64_t i = 0; k && i < MIN(k + 7, BATCH); i += 8) {
        __builtin_prefetch(search->distances + next * k + MIN(i, k - 1), 1);
        __builtin_prefetch(search->indices + next * k + MIN(i, k - 1), 1);
    }
}

static void walk_tree(Worker *worker, void *context) {
    Search *search = context;
    int64_t d = search->queries.columns, next_poll = 0;
    Walk walk = {.tree = search->index->tree,
                 .balls = search->balls,
                 .columns = d,
                 .query = TAKE(&worker->scratch, worker->job, float, d),
                 .corners = TAKE(&worker->scratch, worker->job, double, FANOUT *d)};
    Collector *c = &walk.collector;
    collector_open(c, worker, search);
    Packet packet = packet_open(&walk);
    EdgeWriter writer = {0};
    while (next_task(worker))
        for (int64_t at = worker->begin; at < worker->end; at++) {
            int64_t query = search_query(search, at);
            prefetch_after(search, at, worker->end);
            if (!repeats_last_query(worker, search, at) && !answer_in_packet(&packet, at))
                answer(&walk, query);
            collector_deliver(c, query, &writer);
            if (walk.keys < next_poll) continue;
            next_poll = walk.keys + KEYS_BETWEEN_POLLS;
            report_progress(worker, search->count);
            if (!keep_going(worker)) break;
        }
    search->keys += walk.keys;
    if (search->edges) edges_close(worker->job, search->edges, &writer);
}
