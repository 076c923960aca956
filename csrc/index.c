/* Builds an index, with the engine that answers a few of its own rows at the least cost. */
#include "index.h"

enum {
    PROBES = 32,
    PROBE_K = 21,
    ROWS_WORTH_A_TRIAL = 1000,
    ALWAYS_TREE_COLUMNS = 4, /* no data can defeat a tree in so few columns */
    WIDE_COLUMNS = 16,       /* from here on a tree costs much more to try than a scan */
    SHORT_ROWS = 10000,      /* up to here a wide table's tree could not gain much */
    VERY_WIDE_COLUMNS = 128, /* from here on a tree wins only by sparing nearly every box */
};

/* Rough cycle counts for one query. They choose the engine, and never change an answer. */
static double exact_cycles(const odd_index *index, double count) {
    bool sparse = index->scan && index->scan->sparse;
    return count * (12 + index->table.columns * (sparse ? 0.06 : 0.3));
}

static double tree_key_cycles(const odd_index *index, double count) {
    double d = index->table.columns;
    return count * (0.3 + d / 9);
}

static double pair_cycles(int metric, int64_t columns, double active_words) {
    return 0.4 + (has_squared_keys(metric) ? active_words / 20 : columns / 14.0);
}

double odd_pair_cycles(int metric, int64_t columns) {
    return pair_cycles(metric, columns, columns / 2.0);
}

static double scan_key_cycles(const odd_index *index) {
    double d = index->table.columns;
    double pair = pair_cycles(index->metric, d, index->scan ? index->scan->active_words : d / 2);
    /* A wide table's own rows share their keys, which saves up to a half. */
    return index->table.rows * pair * (d >= 32 ? 0.7 : 1);
}

typedef struct {
    double cycles;
    int remote;  /* probes whose neighbours are about as far as any row, so that no box is spared */
    int huddled; /* probes whose neighbours are so near that a tree may beat even cells */
} Trial;

/* The probes whose last neighbour is farther than this share of their own length. */
static int count_beyond(const odd_index *index, const double *distances, double share) {
    const Scan *scan = index->scan;
    Gauge gauge = scan_gauge(scan, index->metric, index->table.columns, 0);
    int count = 0;
    for (int i = 0; i < PROBES; i++) {
        double radius = gauge_stretch(&gauge, distances[(i + 1) * PROBE_K - 1]);
        count +=
            radius > share * scan->panels.lengths[sample_position(i, PROBES, index->table.rows)];
    }
    return count;
}

/* A tree, and a sparse table's distances, read single values all over a plain table. */
static void make_plain(Job *job, odd_index *index, Arena *arena) {
    odd_table lean = index->table;
    if (!is_lean(&lean)) return;
    double *values = TAKE(arena, job, double, lean.rows *lean.columns);
    if (!values) return;
    for (int64_t row = 0; row < lean.rows; row++) read_row(&lean, row, values + row * lean.columns);
    index->table = (odd_table){values, lean.rows, lean.columns};
}

static void build(Job *job, odd_index *index, int engine) {
    if (engine == ODD_TREE) {
        make_plain(job, index, &index->tree_memory);
        if (job_ok(job)) index->tree = tree_build(job, &index->table, &index->tree_memory);
    } else if (scan_build(job, index, &index->scan_memory) && index->scan->sparse) {
        make_plain(job, index, &index->table_memory);
    }
}

static Trial try_engine(Job *job, odd_index *index, int engine, odd_table probes) {
    double distances[PROBES * PROBE_K];
    int64_t indices[PROBES * PROBE_K];
    Search search = {.index = index,
                     .queries = probes,
                     .count = PROBES,
                     .k = PROBE_K,
                     .distances = distances,
                     .indices = indices,
                     .is_probe = true};
    build(job, index, engine);
    if (job_ok(job)) (engine == ODD_TREE ? search_tree : search_scan)(job, &search);
    if (!job_ok(job)) return (Trial){0};
    double exact = exact_cycles(index, (double)search.exact / PROBES);
    if (engine == ODD_TREE)
        return (Trial){exact + tree_key_cycles(index, (double)search.keys / PROBES), 0};
    bool is_dear_to_try =
        index->table.columns >= VERY_WIDE_COLUMNS && index->table.rows <= 5 * SHORT_ROWS;
    return (Trial){exact + scan_key_cycles(index),
                   count_beyond(index, distances, is_dear_to_try ? 0.2 : 0.6),
                   PROBES - count_beyond(index, distances, 0.02)};
}

static void build_faster(Job *job, odd_index *index, odd_table probes, bool favors_scan) {
    bool wide = favors_scan || index->table.columns >= WIDE_COLUMNS;
    int first = wide ? ODD_SCAN : ODD_TREE, second = wide ? ODD_TREE : ODD_SCAN;
    if (!wide) make_plain(job, index, &index->table_memory);
    Trial trial = try_engine(job, index, first, probes);
    if (!job_ok(job)) return;
    index->cycles = trial.cycles;
    double usual_scan = scan_key_cycles(index) + exact_cycles(index, 2 * PROBE_K);
    bool tree_is_futile = (favors_scan && trial.huddled < PROBES / 2) ||
                          index->table.rows <= SHORT_ROWS || trial.remote > PROBES * 3 / 4;
    if (wide ? tree_is_futile && trial.cycles <= 3 * usual_scan : trial.cycles <= usual_scan)
        return;

    odd_table table = index->table; /* a losing tree takes its plain copy with it */
    index->cycles = try_engine(job, index, second, probes).cycles;
    int loser = index->cycles < trial.cycles ? first : second;
    if (loser == second) index->cycles = trial.cycles, index->table = table;
    arena_free(loser == ODD_TREE ? &index->tree_memory : &index->scan_memory);
    if (loser == ODD_TREE) index->tree = NULL;
    else index->scan = NULL;
}

static void build_fastest(Job *job, odd_index *index, bool favors_scan) {
    const odd_table *table = &index->table;
    if (table->columns <= ALWAYS_TREE_COLUMNS || table->rows <= BATCH) {
        build(job, index, ODD_TREE);
        return;
    }
    if (table->columns >= WIDE_COLUMNS && table->rows <= ROWS_WORTH_A_TRIAL) {
        build(job, index, ODD_SCAN);
        return;
    }
    Arena scratch = {0};
    double *probes = TAKE(&scratch, job, double, PROBES * table->columns);
    if (!probes) return;
    for (int i = 0; i < PROBES; i++)
        read_columns(table, sample_position(i, PROBES, table->rows), 0, table->columns,
                     probes + i * table->columns);
    build_faster(job, index, (odd_table){probes, PROBES, table->columns}, favors_scan);
    arena_free(&scratch);
}

int odd_index_build(odd_options options, odd_table table, int metric, int engine, odd_index **out) {
    Job job = {.options = options};
    odd_index *index = *out = calloc(1, sizeof *index);
    if (!index) return ODD_NO_MEMORY;
    index->table = table;
    index->metric = metric;
    if (engine == ODD_TREE || engine == ODD_SCAN) build(&job, index, engine);
    else build_fastest(&job, index, engine == ODD_LIKELY_SCAN);
    if (!job_ok(&job)) odd_index_free(index), *out = NULL;
    return job_end(&job);
}

int odd_index_engine(const odd_index *index) { return index->tree ? ODD_TREE : ODD_SCAN; }

double odd_index_cycles(const odd_index *index) { return index->cycles; }

void odd_index_free(odd_index *index) {
    if (!index) return;
    arena_free(&index->tree_memory);
    arena_free(&index->scan_memory);
    arena_free(&index->table_memory);
    free(index);
}
