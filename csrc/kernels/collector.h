/* Gathers one query's answer, for either engine and any kind of search.
 *
 * Rows whose keys are within `limit` wait as candidates. Where keys cannot cut them down, and at
 * the end, they are settled: measured exactly, and kept if they are within the radius. */

typedef struct {
    Search *search;
    Worker *worker;
    Ruler ruler;
    double *query_room;
    Gauge gauge;
    double radius;    /* no row of the answer is farther */
    int64_t last_row; /* nor, at exactly that distance, has a higher number */
    float limit;      /* the radius as a key */
    Candidates waiting;
    int64_t crowd; /* so many waiting candidates call for a cut */
    Neighbors found, spare;
    int64_t found_count, found_room;
    int64_t measured;
    bool is_crowded; /* keys have let through many more rows than were wanted */
} Collector;

static void make_room(Collector *c, int64_t room) {
    int64_t padded = room + RANKED_AT_ONCE;
    double *distances = TAKE(&c->worker->scratch, c->worker->job, double, 4 * padded);
    if (!distances) return;
    Neighbors found = {distances, (int64_t *)(distances + padded)};
    for (int64_t i = 0; i < c->found_count; i++)
        found.distances[i] = c->found.distances[i], found.rows[i] = c->found.rows[i];
    c->found = found, c->spare = neighbors_from(found, 2 * padded), c->found_room = room;
}

INLINE int64_t crowd_for(int64_t k) { return k ? 2 * k + MIN(k, 16) + 4 : 2 * BATCH; }

static void collector_open(Collector *c, Worker *worker, Search *search) {
    int64_t crowd = crowd_for(search->k), room = crowd + 2 * BATCH;
    *c = (Collector){
        .search = search,
        .worker = worker,
        .ruler = {.metric = search->index->metric, .table = search->index->table},
        .query_room = row_room(worker, &search->queries),
        .waiting = {TAKE(&worker->scratch, worker->job, float, room),
                    TAKE(&worker->scratch, worker->job, int32_t, room), 0},
        .crowd = crowd,
    };
    make_room(c, search->k + room);
}

/* Starts on a query. The gauge must be set next. */
INLINE void collector_start(Collector *c, int64_t query) {
    c->ruler.query = read_row(&c->search->queries, query, c->query_room);
    c->radius = c->search->radii ? c->search->radii[query] : INFINITY;
    c->last_row = INT32_MAX;
    c->waiting.count = c->found_count = c->measured = 0;
    c->is_crowded = false;
}

INLINE void collector_set_gauge(Collector *c, Gauge gauge) {
    c->gauge = gauge;
    c->limit = gauge_limit(&gauge, c->radius);
}

INLINE bool collector_wants(const Collector *c, double distance, int64_t row) {
    return (distance < c->radius) | ((distance == c->radius) & (row <= c->last_row));
}

/* Takes note that k rows have keys of at most `key`. */
INLINE void collector_tighten(Collector *c, float key) {
    double reach = gauge_reach(&c->gauge, key);
    if (reach >= c->radius) return;
    c->radius = reach, c->last_row = INT32_MAX;
    c->limit = gauge_limit(&c->gauge, reach);
}

static void collector_cut(Collector *c, int64_t spare) {
    int64_t k = c->search->k;
    if (!k || c->waiting.count < k) return;
    pad_keys(&c->waiting);
    collector_tighten(c, key_near_kth(c->waiting.keys, c->waiting.count, k, spare));
    keep_within(&c->waiting, c->limit);
}

/* Adds the wanted ones of some measured rows to those found, and returns their new number. */
INLINE int64_t keep_wanted(const Collector *c, const int32_t *rows, const double *distances,
                           int64_t count) {
    const double *radii = c->search->balls ? c->search->balls->radii : NULL;
    Neighbors found = c->found;
    int64_t kept = c->found_count;
    if (c->search->k && !kept) { /* nearly all are wanted, and the sort will drop the rest */
        for (int64_t i = 0; i < count; i += DOUBLE_LANES) {
            vd_store(found.distances + i, vd_load(distances + i));
            UNROLLED_FOR (int lane = 0; lane < DOUBLE_LANES; lane++)
                found.rows[i + lane] = rows[i + lane];
        }
        return count;
    }
    for (int64_t i = 0; i < count; i++) {
        bool wanted =
            radii ? distances[i] <= radii[rows[i]] : collector_wants(c, distances[i], rows[i]);
        found.distances[kept] = distances[i], found.rows[kept] = rows[i];
        kept += wanted;
    }
    return kept;
}

static void collector_settle(Collector *c) {
    int64_t count = c->waiting.count, k = c->search->k, before = c->found_count;
    c->waiting.count = 0;
    if (before + count > c->found_room) make_room(c, 2 * (before + count));
    if (!count || before + count > c->found_room) return;
    int32_t *rows = c->waiting.rows;
    vi_store(rows + count, vi_all(rows[0]));
    measure(&c->ruler, rows, count, c->spare.distances);
    c->measured += count;

    Neighbors found = c->found;
    int64_t kept = c->found_count = keep_wanted(c, rows, c->spare.distances, count);
    if (!k || kept == before || kept < k) return;
    sort_into(found, c->spare, kept, k, found);
    c->found_count = k;
    if (!collector_wants(c, found.distances[k - 1], found.rows[k - 1])) return;
    c->radius = found.distances[k - 1], c->last_row = found.rows[k - 1];
    c->limit = gauge_limit(&c->gauge, c->radius);
}

static void collector_thin(Collector *c) {
    int64_t k = c->search->k;
    collector_cut(c, 2 + k / 4);
    if (c->waiting.count <= (k + c->crowd) / 2) return;
    collector_settle(c);
    c->is_crowded = k || c->measured > 2 * c->found_count;
    /* Only ties make a search slow, so this is where to look for an interrupt. */
    if (!keep_going(c->worker)) c->radius = c->limit = -1;
}

/* Adds the rows of a batch whose bits are set. */
INLINE void collector_add(Collector *c, const vf *keys, const vi *rows, uint64_t bits) {
    Candidates waiting = c->waiting;
    UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++)
        append(&waiting, keys[v], rows[v], lane_bits(bits, v));
    c->waiting.count = waiting.count;
    if (waiting.count >= c->crowd) collector_thin(c);
}

static void collector_finish(Collector *c) {
    int64_t k = c->search->k, spare = 1 + k / 16 + 16 / (c->ruler.table.columns / 4 + 6);
    if (c->waiting.count > k + spare) collector_cut(c, spare);
    collector_settle(c);
    if (!k) sort_into(c->found, c->spare, c->found_count, c->found_count, c->found);
}

/* Whether the finished answer stands, given that every row with a key up to `limit` was offered. */
INLINE bool collector_confirms(const Collector *c, float limit) {
    return c->found_count == c->search->k && c->limit <= limit;
}

/* Writes the finished answer out, as that of `query`. */
static void collector_deliver(const Collector *c, int64_t query, EdgeWriter *writer) {
    Search *search = c->search;
    Neighbors found = c->found;
    if (search->edges) {
        edges_add(c->worker->job, search->edges, writer, query, found.distances, found.rows,
                  c->found_count);
        return;
    }
    if (search->is_probe) search->exact += c->measured;
    if (c->found_count < search->k) return; /* the job has failed */
    int64_t k = search->k - search->drops_self, before = 0;
    double *distances = search->distances + query * k;
    int64_t *indices = search->indices + query * k;
    if (search->drops_self)
        for (; before < k && found.rows[before] != query; before++)
            distances[before] = found.distances[before], indices[before] = found.rows[before];
    found = neighbors_from(found, before + search->drops_self);
    memcpy(distances + before, found.distances, (k - before) * sizeof *distances);
    memcpy(indices + before, found.rows, (k - before) * sizeof *indices);
}
