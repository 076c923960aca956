/* Finds the indexed rows' own neighbours, computing each pair's key once for both rows.
 *
 * A row first gets a limit from its own strip. Blocks of rows from different strips then meet as
 * in a round-robin tournament, so that threads seldom want the same block. A row with more ties
 * than its list can hold drops out, and is left to scan_rows. */

enum { LARGEST_BLOCK = 512, LISTS_PER_TABLE = 2, WORDS_WORTH_CUTS = 48, AHEAD = 2 };

#define DROPPED_OUT (-INFINITY)

typedef struct {
    Search *search;
    int64_t rows; /* padded to whole batches */
    int64_t strip;
    int64_t block, teams; /* rows to a block; the blocks, rounded up to an odd number */
    Mutex *locks;
    int64_t crowd; /* the room in a row's list, which is cut when it is full */
    int64_t early; /* and also at this length, where tight limits spare a sieve's work */
    float *keys, *limits;
    int32_t *candidates, *counts;
    Sieve sieve;
    float *reaches;       /* the roots of the limits, if there is a sieve */
    double worth_sieving; /* the share of the pairs that it may let through and still pay */
} Pairs;

INLINE Candidates list_of(const Pairs *pairs, int64_t row) {
    return (Candidates){pairs->keys + row * pairs->crowd, pairs->candidates + row * pairs->crowd,
                        pairs->counts[row]};
}

INLINE Side side_of(const Pairs *pairs, int64_t first, int64_t count) {
    return (Side){&pairs->search->index->scan->panels, pairs->search->offsets, first,
                  MIN(count, pairs->rows - first)};
}

INLINE void tighten_row(const Pairs *pairs, int64_t row, float key) {
    const odd_index *index = pairs->search->index;
    Gauge gauge = scan_gauge(index->scan, index->metric, index->table.columns,
                             index->scan->panels.lengths[row]);
    float limit = gauge_limit(&gauge, gauge_reach(&gauge, key));
    pairs->limits[row] = limit = MIN(limit, pairs->limits[row]);
    if (pairs->reaches) pairs->reaches[row] = sqrtf(MAX(limit, 0));
}

static void cut_row(const Pairs *pairs, int64_t row) {
    int64_t k = pairs->search->k;
    Candidates list = list_of(pairs, row); /* whole vectors, so it needs no padding */
    tighten_row(pairs, row, key_near_kth(list.keys, list.count, k, 1 + k / 8));
    keep_within(&list, pairs->limits[row]);
    bool tied = list.count > pairs->crowd - 4 - k / 8;
    pairs->counts[row] = tied ? 0 : list.count;
    if (tied) pairs->limits[row] = DROPPED_OUT;
}

INLINE void offer_pair(const Pairs *pairs, int64_t row, int32_t other, float key) {
    Candidates list = list_of(pairs, row);
    bool is_wanted = key <= pairs->limits[row];
    list.keys[list.count] = key, list.rows[list.count] = other;
    pairs->counts[row] = list.count += is_wanted;
    if (is_wanted & ((list.count == pairs->crowd) | (list.count == pairs->early)))
        cut_row(pairs, row);
}

/* Offers a row its keys against `others`, and if `mutual` offers them theirs against it. */
INLINE void offer_pairs(const Pairs *pairs, int64_t row, const float *keys, Side others,
                        bool mutual) {
    Hits hits[LARGEST_BLOCK / BATCH];
    int count = sift(keys, others.count, pairs->limits[row],
                     mutual ? pairs->limits + others.first : NULL, hits);
    for (int i = 0; i < count;) {
        int64_t at = take_hit(hits, &i);
        offer_pair(pairs, row, others.first + at, keys[at]);
        if (mutual) offer_pair(pairs, others.first + at, row, keys[at]);
    }
}

/* Fills a panel's keys against its own strip. Each panel leaves in `triangle` its keys against the
 * later rows: row j has j of them, from j (j - 1) / 2 on. */
INLINE void fill_own_strip(const Pairs *pairs, Side strip, int64_t first, float *triangle,
                           float *keys) {
    int64_t known = first & -TILE_ROWS;
    for (int64_t i = 0, j = first; i < PANEL; i++, j++)
        memcpy(keys + i * KEYS_STRIDE, triangle + j * (j - 1) / 2, known * sizeof *keys);
    fill_strip(pairs->search->index->metric, side_of(pairs, strip.first + first, PANEL),
               side_of(pairs, strip.first + known, strip.count - known), keys + known);
    for (int64_t j = first + PANEL; j < strip.count; j++)
        UNROLLED_FOR (int i = 0; i < PANEL; i++)
            triangle[j * (j - 1) / 2 + first + i] = keys[i * KEYS_STRIDE + j];
}

static void meet_own_strip(Worker *worker, void *context) {
    const Pairs *pairs = context;
    float *keys = TAKE(&worker->scratch, worker->job, float, PANEL *KEYS_STRIDE),
          *triangle = TAKE(&worker->scratch, worker->job, float, pairs->strip * pairs->strip / 2),
          least[LARGEST_BLOCK];
    while (next_task(worker)) {
        Side strip = side_of(pairs, worker->begin, pairs->strip);
        for (int64_t first = 0; first < strip.count && keep_going(worker); first += PANEL) {
            fill_own_strip(pairs, strip, first, triangle, keys);
            for (int64_t i = 0, row = strip.first + first; i < PANEL; i++, row++) {
                const float *own = keys + i * KEYS_STRIDE;
                pairs->counts[row] = 0;
                pairs->limits[row] = strip.offsets[row] == INFINITY ? DROPPED_OUT : FLT_MAX;
                tighten_row(pairs, row, key_above_kth(own, strip.count, pairs->search->k, least));
                offer_pairs(pairs, row, own, strip, false);
            }
        }
    }
}

/* Offers a panel's rows and `others` their keys, unless the sieve leaves too many to work out. */
static bool meet_through_sieve(const Pairs *pairs, Sieving *sieving, int64_t first, Side others,
                               float *keys) {
    if (!wants_sieve(sieving)) return false;
    const Sieve *sieve = &pairs->sieve;
    Hits hits[PANEL * LARGEST_BLOCK / BATCH];
    int found = 0;
    sieve_strip(sieve, first, sieve, others, sieving->room, keys);
    for (int i = 0; i < PANEL; i++)
        found +=
            sift_sieved(keys, i * KEYS_STRIDE, pairs->reaches[first + i],
                        sieve->residuals[first + i], sieve, others, pairs->reaches, hits + found);
    int count = count_hits(hits, found);
    if (!are_few(sieving, count, pairs->worth_sieving * PANEL * others.count)) return false;
    uint16_t places[PANEL * LARGEST_BLOCK];
    for (int i = 0, hit = 0; i < found;) places[hit++] = take_hit(hits, &i);
    for (int i = -AHEAD; i < count; i++) {
        if (i + AHEAD < count) {
            int64_t other = others.first + places[i + AHEAD] % KEYS_STRIDE;
            for (int64_t w = 0; w < sieve->stride; w += 16)
                __builtin_prefetch(sieve->rows + other * sieve->stride + w);
        }
        if (i >= 0)
            keys[i] = fine_key(false, sieve, first + places[i] / KEYS_STRIDE, sieve,
                               others.first + places[i] % KEYS_STRIDE);
    }
    int wanted = 0; /* by the other rows, whose lists must be fetched */
    for (int i = 0; i < count; i++) {
        int64_t other = others.first + places[i] % KEYS_STRIDE;
        offer_pair(pairs, first + places[i] / KEYS_STRIDE, other, keys[i]);
        places[wanted] = places[i], keys[wanted] = keys[i];
        wanted += keys[i] <= pairs->limits[other];
    }
    for (int i = 0; i < wanted; i++) {
        Candidates list = list_of(pairs, others.first + places[i] % KEYS_STRIDE);
        __builtin_prefetch(list.keys + list.count, 1),
            __builtin_prefetch(list.rows + list.count, 1);
    }
    for (int i = 0; i < wanted; i++)
        offer_pair(pairs, others.first + places[i] % KEYS_STRIDE, first + places[i] / KEYS_STRIDE,
                   keys[i]);
    return true;
}

static void meet_other_strips(Worker *worker, void *context) {
    const Pairs *pairs = context;
    float *keys = TAKE(&worker->scratch, worker->job, float, PANEL *KEYS_STRIDE);
    int64_t teams = pairs->teams, block = pairs->block;
    Sieving sieving = {0};
    if (pairs->reaches)
        sieving.room =
            TAKE(&worker->scratch, worker->job, int32_t, PANEL * pairs->sieve.bytes.width);
    while (next_task(worker)) {
        report_progress(worker, teams * (teams / 2));
        int64_t round = worker->begin / (teams / 2), gap = worker->begin % (teams / 2) + 1;
        int64_t a = (round + gap) % teams, b = (round + teams - gap) % teams;
        int64_t low = MIN(a, b), high = MAX(a, b);
        if (high * block >= pairs->rows ||
            low * block / pairs->strip == high * block / pairs->strip)
            continue;
        mutex_lock(&pairs->locks[low]);
        mutex_lock(&pairs->locks[high]);
        Side others = side_of(pairs, high * block, block);
        for (int64_t first = low * block; first < (low + 1) * block && keep_going(worker);
             first += PANEL) {
            if (meet_through_sieve(pairs, &sieving, first, others, keys)) continue;
            fill_strip(pairs->search->index->metric, side_of(pairs, first, PANEL), others, keys);
            for (int i = 0; i < PANEL; i++)
                offer_pairs(pairs, first + i, keys + i * KEYS_STRIDE, others, true);
        }
        mutex_unlock(&pairs->locks[high]);
        mutex_unlock(&pairs->locks[low]);
    }
}

static void finish_rows(Worker *worker, void *context) {
    const Pairs *pairs = context;
    Collector c;
    collector_open(&c, worker, pairs->search);
    while (next_task(worker))
        for (int64_t row = worker->begin; row < worker->end; row++) {
            if (pairs->limits[row] == DROPPED_OUT) continue;
            start_scan(&c, row, &pairs->search->index->scan->panels, row);
            Candidates list = list_of(pairs, row);
            memcpy(c.waiting.keys, list.keys, list.count * sizeof *list.keys);
            memcpy(c.waiting.rows, list.rows, list.count * sizeof *list.rows);
            c.waiting.count = list.count;
            collector_finish(&c);
            collector_deliver(&c, row, NULL);
        }
}

static void fill_sieve(Worker *worker, void *context) {
    while (next_task(worker)) sieve_fill(false, context, worker->begin, worker->end);
}

/* Gives the pairs a sieve, if limits will become tight enough for it to pay. Costs are in cycles.
 */
static void add_sieve(Job *job, Pairs *pairs, Arena *arena) {
    const Search *search = pairs->search;
    const Scan *scan = search->index->scan;
    double words = scan->panels.width,
           saved = (scan->active_words - 0.55 * words - 2) * 0.65 / LANES;
    pairs->worth_sieving = saved / (23 + words / 4);
    if (!has_squared_keys(search->index->metric) ||
        search->index->table.columns > ODD_MAX_COARSE_COLUMNS ||
        pairs->worth_sieving * pairs->rows < 8 * search->k + 64)
        return;
    pairs->sieve = sieve_take(arena, job, &scan->panels, search->offsets, pairs->rows);
    if (words >= WORDS_WORTH_CUTS) pairs->early = round_up(search->k + 8, PIVOTS);
    pairs->reaches = TAKE(arena, job, float, pairs->rows);
    job_run(job, pairs->rows, BATCH, 3 * words, fill_sieve, &pairs->sieve);
}

static void run_tournament(Job *job, Pairs *pairs) {
    const odd_table *table = &pairs->search->index->table;
    double pair_cycles = 0.1 + table->columns / 60.0;
    for (int64_t i = 0; i < pairs->teams; i++) mutex_init(&pairs->locks[i]);
    job_run(job, pairs->rows, pairs->strip, pairs->strip * pair_cycles, meet_own_strip, pairs);
    job_run(job, pairs->teams * (pairs->teams / 2), 1, pairs->block * pairs->block * pair_cycles,
            meet_other_strips, pairs);
    job_run(job, table->rows, PANEL, pairs->search->k * (40.0 + table->columns), finish_rows,
            pairs);
    for (int64_t i = 0; i < pairs->teams; i++) mutex_destroy(&pairs->locks[i]);
}

static int64_t scan_pairs(Job *job, Search *search, int32_t *left) {
    const odd_table *table = &search->index->table;
    int64_t rows = round_up(table->rows, BATCH), crowd = round_up(2 * search->k + 16, 16);
    int64_t strip = LARGEST_BLOCK; /* keys within a strip are the cheapest to select from */
    while (strip > 2 * BATCH && rows / strip < job->options.threads) strip /= 2;
    int64_t block = strip;
    while (block > BATCH && rows / block < 4 * job->options.threads) block /= 2;
    Pairs pairs = {search, rows, strip, block, pieces(rows, block) | 1, .crowd = crowd};
    Arena scratch = {0};
    /* The lists must not dwarf the table, and on a narrow one keys are cheap anyway. */
    bool pays = rows > BATCH && crowd <= LISTS_PER_TABLE * table->columns;
    if (pays) {
        pairs.locks = TAKE(&scratch, job, Mutex, pairs.teams);
        pairs.keys = TAKE(&scratch, job, float, rows *pairs.crowd);
        pairs.candidates = TAKE(&scratch, job, int32_t, rows *pairs.crowd);
        pairs.limits = TAKE(&scratch, job, float, rows);
        pairs.counts = TAKE(&scratch, job, int32_t, rows);
        add_sieve(job, &pairs, &scratch);
        if (job_ok(job)) run_tournament(job, &pairs);
    }
    int64_t count = 0;
    for (int64_t row = 0; row < table->rows && job_ok(job); row++)
        if (search->offsets[row] < INFINITY && (!pays || pairs.limits[row] == DROPPED_OUT))
            left[count++] = row;
    arena_free(&scratch);
    return count;
}
