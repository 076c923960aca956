/* For a search of balls in cells: the hosts whose ball may hold each visitor, until it has made all
 * its visits and they can be measured. */

typedef struct {
    int32_t row, earlier; /* the visitor's link before this one, or -1 */
} Link;

typedef struct {
    Link *links;
    int64_t count, room;
    int32_t *last; /* by visitor */
} Chains;

/* The largest key that a point in this host's ball is likely to have. */
INLINE float ball_limit(const odd_cells *cells, const double *radii, int64_t slot) {
    const odd_index *index = cells->index;
    int64_t d = index->table.columns;
    Gauge gauge = scan_gauge(index->scan, index->metric, d, cells->panels.lengths[slot]);
    double limit = gauge_limit(&gauge, radii[cells->members[slot]]),
           step = cells->panels.steps[slot];
    /* Rounding to 8 bits adds d / 6 squared steps, give or take 0.8 steps times the distance. */
    return cells->spare ? float_above(limit + step * (4 * sqrt(limit) + step * d / 2)) : limit;
}

static void chain_row(Worker *worker, const Search *search, Chains *chains, int32_t visitor,
                      int32_t row) {
    if (chains->count == chains->room) {
        int64_t room = 2 * chains->room + STRIP;
        if (chains->count / 4 > search->edges->limit || room > INT32_MAX)
            job_fail(worker->job, ODD_TOO_MANY_EDGES);
        Link *links = job_ok(worker->job) ? TAKE(&worker->scratch, worker->job, Link, room) : NULL;
        if (!links) return;
        if (chains->count) memcpy(links, chains->links, chains->count * sizeof *links);
        chains->links = links, chains->room = room;
    }
    chains->links[chains->count] = (Link){row, chains->last[visitor]};
    chains->last[visitor] = chains->count++;
}

/* Answers the worker's queries from their chains. */
static void measure_chains(Collector *c, const Chains *chains, EdgeWriter *writer) {
    for (int64_t query = c->worker->begin; query < c->worker->end && keep_going(c->worker);
         query++) {
        collector_start(c, query);
        for (int32_t at = chains->last[query - c->worker->begin]; at >= 0;
             at = chains->links[at].earlier) {
            c->waiting.rows[c->waiting.count++] = chains->links[at].row;
            if (c->waiting.count == c->crowd) collector_settle(c);
        }
        collector_finish(c);
        collector_deliver(c, query, writer);
    }
}
