/* Answers queries from the rows of their nearest cells.
 *
 * A task takes some thousands of queries, sorts their visits by cell, and compares each cell's
 * rows, the hosts, with all its visitors at once. When the indexed rows are the queries, every key
 * is offered to the host too. That finds a neighbour if either row visits the other's cell, and
 * saves about two visits in three. */

enum { MOST_VISITORS = 8192, MOST_VISITS = 1 << 19, TOURS_A_THREAD = 8 };

typedef struct {
    Search *search;
    Ranking ranking;
    int64_t length; /* of a shortlist */
    int64_t count, most_visitors;
    float *lengths; /* by query, unless they are packed */
    /* For the indexed rows, by slot. Shortlists of k borrow the room of the answer's distances. */
    Entry *lists;
    float *limits;
    Mutex *locks; /* by cell */
    int32_t *left;
    _Atomic int64_t left_count;
} Tours;

typedef struct {
    Tours *tours;
    Worker *worker;
    Visitors visitors;
    Entry *lists;
    const int32_t *rows;            /* the visitors' numbers, if they are indexed rows */
    int32_t *stops, *ends, *chosen; /* see plan_visits */
    Chains *chains;                 /* in place of the lists, in a search of balls */
} Tour;

/* The hits among the keys of some visitors, as positions in all those keys. */
INLINE int sift_visitors(const Tour *tour, const int32_t *chosen, int count, Side hosts,
                         const float *host_limits, Hits *hits) {
    int64_t length = tour->tours->length;
    int found = 0;
    for (int i = 0; i < count; i++) {
        float limit =
            host_limits ? -INFINITY : shortlist_limit(tour->lists + chosen[i] * length, length);
        found += sift_from(tour->visitors.keys, i * KEYS_STRIDE, hosts.count, limit, host_limits,
                           hits + found);
    }
    return found;
}

/* Offers some visitors their keys against a cell's hosts, and the hosts theirs. `limits` is this
 * worker's copy of the hosts'. */
static void offer_both_ways(const Tour *tour, const int32_t *chosen, int count, int64_t cell,
                            Side hosts, float *limits) {
    const Tours *tours = tour->tours;
    const int32_t *members = tours->ranking.cells->members + hosts.first;
    const float *keys = tour->visitors.keys;
    int64_t length = tours->length;
    Entry *host_lists = tours->lists + hosts.first * length;
    Hits hits[PANEL * STRIP / BATCH], host_hits[PANEL * STRIP / BATCH];
    int for_hosts = sift_visitors(tour, chosen, count, hosts, limits, host_hits);
    for (int i = 0; i < for_hosts; i++)
        shortlist_prefetch(
            host_lists +
                (host_hits[i].first % KEYS_STRIDE + __builtin_ctzll(host_hits[i].bits)) * length,
            length);
    for (int i = 0, found = sift_visitors(tour, chosen, count, hosts, NULL, hits); i < found;) {
        uint32_t at = take_hit(hits, &i);
        shortlist_offer(tour->lists + chosen[at / KEYS_STRIDE] * length, length,
                        entry_for(keys[at], members[at % KEYS_STRIDE]));
    }
    if (!for_hosts) return;
    mutex_lock(&tours->locks[cell]);
    for (int i = 0; i < for_hosts;) {
        uint32_t at = take_hit(host_hits, &i), host = at % KEYS_STRIDE;
        shortlist_offer(host_lists + host * length, length,
                        entry_for(keys[at], tour->rows[chosen[at / KEYS_STRIDE]]));
        tours->limits[hosts.first + host] = limits[host] =
            shortlist_limit(host_lists + host * length, length);
    }
    mutex_unlock(&tours->locks[cell]);
}

static void chain_hosts(const Tour *tour, const int32_t *chosen, int count, Side hosts,
                        const float *limits) {
    const int32_t *members = tour->tours->ranking.cells->members + hosts.first;
    Hits hits[PANEL * STRIP / BATCH];
    for (int i = 0, found = sift_visitors(tour, chosen, count, hosts, limits, hits); i < found;) {
        uint32_t at = take_hit(hits, &i);
        chain_row(tour->worker, tour->tours->search, tour->chains, chosen[at / KEYS_STRIDE],
                  members[at % KEYS_STRIDE]);
    }
}

/* Compares the chosen visitors with a cell's rows. At home, visitor 0 is the row in slot `home`. */
static void visit_cell(const Tour *tour, int64_t cell, const int32_t *chosen, int64_t count,
                       int64_t home) {
    const Tours *tours = tour->tours;
    const odd_cells *cells = tours->ranking.cells;
    int64_t begin = cells->starts[cell], end = cells->starts[cell + 1];
    bool mutual = tours->lists && home < 0;
    for (int64_t first = begin & -PANEL; first < end; first += STRIP) {
        Side hosts = {&cells->panels, cells->panels.offsets, first, MIN(STRIP, end - first)};
        int64_t strangers = MAX(begin - first, 0); /* the last cell's rows in the first panel */
        float limits[STRIP], floors[PANEL];
        for (int i = 0; i < PANEL; i++) floors[i] = i < strangers ? INFINITY : 0;
        memset(limits, 0, round_up(hosts.count, BATCH) * sizeof *limits);
        for (int64_t i = strangers; tour->chains && i < hosts.count; i++)
            limits[i] = ball_limit(cells, tours->search->balls->radii, first + i);
        if (mutual) {
            mutex_lock(&tours->locks[cell]);
            memcpy(limits + strangers, tours->limits + first + strangers,
                   (hosts.count - strangers) * sizeof *limits);
            mutex_unlock(&tours->locks[cell]);
        }
        for (int64_t done = 0; done < count && keep_going(tour->worker); done += PANEL) {
            int some = MIN(PANEL, count - done);
            for (int i = 0; i < some; i++)
                shortlist_prefetch(tour->lists + chosen[done + i] * tours->length, tours->length);
            compare(&tour->visitors, chosen + done, some, hosts);
            for (int i = 0; i < some; i++) {
                float *keys = tour->visitors.keys + i * KEYS_STRIDE;
                int64_t visitor = chosen[done + i], self = home + visitor - first;
                UNROLLED_FOR (int at = 0; at < PANEL; at += LANES)
                    vf_store(keys + at, vf_max(vf_load(keys + at), vf_load(floors + at)));
                if (home >= 0 && self >= 0 && self < hosts.count) keys[self] = INFINITY;
                if (!mutual && !tour->chains)
                    shortlist_offer_strip(tour->lists + visitor * tours->length, tours->length,
                                          keys, hosts.count, cells->members, first);
            }
            if (mutual) offer_both_ways(tour, chosen + done, some, cell, hosts, limits);
            if (tour->chains) chain_hosts(tour, chosen + done, some, hosts, limits);
        }
    }
}

/* Gives every indexed row a first shortlist, from its own cell. */
static void stay_home(Worker *worker, void *context) {
    Tours *tours = context;
    const odd_cells *cells = tours->ranking.cells;
    Tour tour = {tours, worker, visitors_open(worker, &tours->ranking, BATCH)};
    int32_t all[BATCH];
    for (int i = 0; i < BATCH; i++) all[i] = i;
    while (next_task(worker))
        for (int64_t slot = cells->starts[worker->begin], end = cells->starts[worker->end];
             slot < end; slot += BATCH) {
            int64_t count = MIN(BATCH, end - slot), length = tours->length;
            admit(&tour.visitors, slot, count);
            shortlist_clear(tour.lists = tours->lists + slot * length, count * length);
            visit_cell(&tour, worker->begin, all, count, slot);
            for (int64_t i = 0; i < count; i++)
                tours->limits[slot + i] = shortlist_limit(tour.lists + i * length, length);
        }
}

/* Copies the visitors' shortlists from the shared ones, or on the way back merges them in. */
static void exchange_lists(const Tour *tour, bool is_back) {
    const Tours *tours = tour->tours;
    const odd_cells *cells = tours->ranking.cells;
    int64_t length = tours->length, begin = tour->worker->begin, end = tour->worker->end;
    for (int64_t slot = begin; slot < end;) {
        int32_t cell = cells->of_row[cells->members[slot]];
        mutex_lock(&tours->locks[cell]);
        for (; slot < MIN(end, cells->starts[cell + 1]); slot++) {
            Entry *own = tour->lists + (slot - begin) * length,
                  *shared = tours->lists + slot * length;
            if (is_back)
                shortlist_merge(shared, own, length, tour->lists + tours->most_visitors * length);
            else memcpy(own, shared, length * sizeof *own);
            tours->limits[slot] = shortlist_limit(shared, length);
        }
        mutex_unlock(&tours->locks[cell]);
    }
}

INLINE int64_t query_at(const Tours *tours, int64_t position) {
    return tours->ranking.rows ? tours->ranking.rows[position] : position;
}

/* A query's shortlisted rows wait where its answer's row numbers will be. */
INLINE int32_t *noted_rows(const Tours *tours, int64_t position) {
    return (int32_t *)(tours->search->indices +
                       query_at(tours, position) * tours->ranking.cells->k);
}

INLINE void note_answer(const Tours *tours, int64_t position, const Entry *list) {
    int32_t *rows = noted_rows(tours, position);
    for (int64_t i = 0; i < tours->length; i++) rows[i] = entry_row(list[i]);
}

/* Sorts the visits into two rounds of the cells: first each visitor's nearest, which tightens its
 * limit, and then its others. Stop s has the visitors before `ends[s]`. Nobody visits home again.
 */
static void plan_visits(const Tour *tour) {
    int32_t *stops = tour->stops, *ends = tour->ends, *chosen = tour->chosen;
    const odd_cells *cells = tour->tours->ranking.cells;
    int64_t count = tour->worker->end - tour->worker->begin, probes = tour->tours->ranking.probes;
    int32_t nowhere = 2 * cells->count;
    memset(ends, 0, (nowhere + 2) * sizeof *ends);
    for (int64_t i = 0; i < count; i++) {
        int32_t home = tour->rows ? cells->of_row[tour->rows[i]] : -1, *stop = stops + i * probes;
        for (int64_t p = 0; p < probes; p++) {
            stop[p] = stop[p] == home ? nowhere : stop[p] + (p || tour->rows ? cells->count : 0);
            ends[stop[p] + 1]++;
        }
    }
    for (int32_t stop = 0; stop < nowhere; stop++) ends[stop + 1] += ends[stop];
    for (int64_t i = 0; i < count; i++)
        for (int64_t p = 0; p < probes; p++) chosen[ends[stops[i * probes + p]]++] = i;
}

static Tour tour_open(Worker *worker, Tours *tours) {
    Arena *scratch = &worker->scratch;
    int64_t most = tours->most_visitors, visits = most * tours->ranking.probes;
    return (Tour){tours,
                  worker,
                  visitors_open(worker, &tours->ranking, most),
                  .lists = TAKE(scratch, worker->job, Entry, (most + 1) * tours->length),
                  .stops = TAKE(scratch, worker->job, int32_t, visits),
                  .ends = TAKE(scratch, worker->job, int32_t, 2 * tours->ranking.cells->count + 2),
                  .chosen = TAKE(scratch, worker->job, int32_t, visits)};
}

/* Takes the worker's queries to their nearest cells. */
static void make_visits(Tour *tour) {
    Worker *worker = tour->worker;
    int64_t count = worker->end - worker->begin, cells = tour->tours->ranking.cells->count;
    report_progress(worker, tour->tours->count);
    admit(&tour->visitors, worker->begin, count);
    rank_visitors(worker, &tour->visitors, count, tour->stops);
    if (!keep_going(worker)) return;
    plan_visits(tour);
    for (int32_t stop = 0, done = 0; stop < 2 * cells; done = tour->ends[stop++])
        if (tour->ends[stop] > done)
            visit_cell(tour, stop % cells, tour->chosen + done, tour->ends[stop] - done, -1);
}

static void tour_own_rows(Worker *worker, void *context) {
    Tour tour = tour_open(worker, context);
    while (next_task(worker)) {
        tour.rows = tour.tours->ranking.cells->members + worker->begin;
        exchange_lists(&tour, false);
        make_visits(&tour);
        exchange_lists(&tour, true);
    }
}

static void tour_new_rows(Worker *worker, void *context) {
    Tours *tours = context;
    Tour tour = tour_open(worker, tours);
    while (next_task(worker)) {
        int64_t count = worker->end - worker->begin;
        shortlist_clear(tour.lists, count * tours->length);
        make_visits(&tour);
        for (int64_t i = 0; i < count; i++) {
            note_answer(tours, worker->begin + i, tour.lists + i * tours->length);
            tours->lengths[worker->begin + i] = tour.visitors.rows.lengths[i];
        }
    }
}

static void tour_balls(Worker *worker, void *context) {
    Tours *tours = context;
    Tour tour = tour_open(worker, tours);
    Chains chains = {.last = TAKE(&worker->scratch, worker->job, int32_t, tours->most_visitors)};
    EdgeWriter writer = {0};
    Collector c;
    collector_open(&c, worker, tours->search);
    for (tour.chains = &chains; next_task(worker); chains.count = 0) {
        memset(chains.last, -1, tours->most_visitors * sizeof *chains.last);
        make_visits(&tour);
        measure_chains(&c, &chains, &writer);
    }
    edges_close(worker->job, tours->search->edges, &writer);
}

static void note_answers(Worker *worker, void *context) {
    const Tours *tours = context;
    while (next_task(worker))
        for (int64_t slot = worker->begin; slot < worker->end; slot++)
            note_answer(tours, slot, tours->lists + slot * tours->length);
}

/* Whether the keys' error is so large, beside this distance, that they may have chosen at random.
 */
INLINE bool keys_blur(const Gauge *gauge, double distance) {
    double key = gauge_stretch(gauge, distance);
    if (key + gauge->length >= FARTHEST / 2) return true; /* they may have been clamped */
    if (has_squared_keys(gauge->metric)) key *= key;
    return distance > 0 && gauge_limit(gauge, distance) > 1.3 * key;
}

/* Measures each query's shortlist. If that is not full, or keys blur, the query is left over. */
static void measure_answers(Worker *worker, void *context) {
    Tours *tours = context;
    Search *search = &(Search){.index = tours->search->index,
                               .queries = tours->search->queries,
                               .k = tours->ranking.cells->k,
                               .distances = tours->search->distances,
                               .indices = tours->search->indices}; /* no list holds its own row */
    const odd_index *index = search->index;
    Collector c;
    collector_open(&c, worker, search);
    while (next_task(worker))
        for (int64_t at = worker->begin; at < worker->end; at++) {
            int64_t query = query_at(tours, at), later = MIN(at + 2, worker->end - 1);
            const int32_t *rows = noted_rows(tours, at);
            prefetch_row(&search->queries, query_at(tours, later));
            shortlist_prefetch((Entry *)noted_rows(tours, later), search->k);
            shortlist_prefetch(search->distances + query_at(tours, later) * search->k, search->k);
            collector_start(&c, query);
            collector_set_gauge(&c, scan_gauge(index->scan, index->metric, index->table.columns,
                                               tours->lengths[at]));
            for (int64_t i = 0; i < tours->length && rows[i] >= 0; i++)
                c.waiting.rows[c.waiting.count++] = rows[i];
            collector_settle(&c);
            if (c.found_count == search->k && !keys_blur(&c.gauge, c.radius))
                collector_deliver(&c, query, NULL);
            else tours->left[tours->left_count++] = query;
        }
}

static int64_t scan_cells(Job *job, Search *search, int32_t *left) {
    const odd_cells *cells = search->cells;
    bool own = search->drops_self;
    int64_t slots = cells->starts[cells->count], count = own ? slots : search->count;
    int64_t size = pieces(count, TOURS_A_THREAD * (int64_t)job->options.threads);
    size = MIN(MIN(size, MOST_VISITORS), pieces(MOST_VISITS, search->probes + cells->k));
    Tours tours = {
        .search = search,
        .ranking = {cells, &search->queries, own ? cells->members : NULL,
                    own ? &cells->panels : NULL, search->probes},
        .length = cells->k + cells->spare,
        .count = count,
        .most_visitors = size,
        .left = left,
    };
    Arena scratch = {0}, lists = {0};
    double pair_cycles = 0.2 + search->queries.columns / 60.0,
           cell_size = (double)slots / cells->count;
    double tour_cycles = (cells->count + search->probes * cell_size) * pair_cycles;
    if (search->balls) {
        job_run(job, count, size, tour_cycles, tour_balls, &tours);
        return 0;
    }
    tours.lengths = own ? cells->panels.lengths : TAKE(&scratch, job, float, count);
    if (own) {
        tours.lists =
            cells->spare ? TAKE(&lists, job, Entry, slots * tours.length) : search->distances;
        tours.limits = TAKE(&scratch, job, float, slots);
        tours.locks = TAKE(&scratch, job, Mutex, cells->count);
        job_run(job, cells->count, 1, cell_size * cell_size * pair_cycles, stay_home, &tours);
    }
    for (int64_t i = 0; tours.locks && i < cells->count; i++) mutex_init(&tours.locks[i]);
    job_run(job, count, size, tour_cycles, own ? tour_own_rows : tour_new_rows, &tours);
    for (int64_t i = 0; tours.locks && i < cells->count; i++) mutex_destroy(&tours.locks[i]);
    if (own) job_run(job, count, STRIP, 100 + tours.length, note_answers, &tours);
    arena_free(&lists);
    job_run(job, count, 4 * BATCH, tours.length * (40.0 + search->queries.columns), measure_answers,
            &tours);
    arena_free(&scratch);
    return tours.left_count;
}
