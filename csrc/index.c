/* Builds an index, with the engine that answers a few of its own rows at the least cost. */
#include "index.h"

enum {
    PROBES = 24,
    PROBE_K = 21,
    ALWAYS_TREE_COLUMNS = 4, /* no data can defeat a tree in so few columns */
    /* On a table so short and wide, even building a tree to try it would cost too much. */
    SHORT_ROWS = 12000,
    WIDE_COLUMNS = 16,
};

/* Rough cycle counts for one query. They choose the engine, and never change an answer. */
static double exact_cycles(const odd_index *index, double count) {
    bool sparse = index->scan && index->scan->sparse;
    return count * (12 + index->table.columns * (sparse ? 0.06 : 0.3));
}

static double tree_key_cycles(const odd_index *index, double count) {
    return count * (0.6 + index->table.columns / 14.0);
}

static double scan_key_cycles(const odd_index *index) {
    double columns_a_cycle = has_squared_keys(index->metric) ? 80 : 30;
    return index->table.rows * (0.1 + index->table.columns / columns_a_cycle);
}

static double probe(Job *job, const odd_index *index, int engine) {
    int32_t rows[PROBES];
    for (int i = 0; i < PROBES; i++) rows[i] = sample_position(i, PROBES, index->table.rows);
    Search search = {.index = index,
                     .queries = index->table,
                     .order = rows,
                     .count = PROBES,
                     .k = MIN(PROBE_K, index->table.rows)};
    if (job_ok(job)) (engine == ODD_TREE ? search_tree : search_scan)(job, &search);
    double keys = engine == ODD_TREE ? tree_key_cycles(index, (double)search.keys / PROBES)
                                     : scan_key_cycles(index);
    return keys + exact_cycles(index, (double)search.exact / PROBES);
}

static void build(Job *job, odd_index *index, int engine) {
    if (engine == ODD_TREE) index->tree = tree_build(job, &index->table, &index->tree_memory);
    else scan_build(job, index, &index->scan_memory, kernels_for(job->options.isa)->pack);
}

static void build_fastest(Job *job, odd_index *index) {
    const odd_table *table = &index->table;
    bool scan_first = table->rows <= SHORT_ROWS && table->columns >= WIDE_COLUMNS;
    int first = scan_first ? ODD_SCAN : ODD_TREE, second = scan_first ? ODD_TREE : ODD_SCAN;
    build(job, index, first);
    if (table->columns <= ALWAYS_TREE_COLUMNS || table->rows <= BATCH || !job_ok(job)) return;

    double cycles = probe(job, index, first);
    double usual_scan = scan_key_cycles(index) + exact_cycles(index, 2 * PROBE_K);
    if (cycles <= usual_scan * (scan_first ? 3 : 1)) return;

    build(job, index, second);
    if (!job_ok(job)) return;
    int loser = probe(job, index, second) < cycles ? first : second;
    arena_free(loser == ODD_TREE ? &index->tree_memory : &index->scan_memory);
    if (loser == ODD_TREE) index->tree = NULL;
    else index->scan = NULL;
}

int odd_index_build(odd_options options, odd_table table, int metric, int engine, odd_index **out) {
    Job job = {.options = options};
    odd_index *index = *out = calloc(1, sizeof *index);
    if (!index) return ODD_NO_MEMORY;
    index->table = table;
    index->metric = metric;
    if (engine == ODD_FASTEST) build_fastest(&job, index);
    else build(&job, index, engine);
    if (!job_ok(&job)) odd_index_free(index), *out = NULL;
    return job.status;
}

int odd_index_engine(const odd_index *index) { return index->tree ? ODD_TREE : ODD_SCAN; }

void odd_index_free(odd_index *index) {
    if (!index) return;
    arena_free(&index->tree_memory);
    arena_free(&index->scan_memory);
    free(index);
}
