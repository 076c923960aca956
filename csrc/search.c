/* Turns each kind of search into parallel loops over the kernels. */
#include "index.h"

enum { TREE_QUERIES_A_TASK = 256, QUERIES_WORTH_ORDERING = 8192, TASKS_A_THREAD = 8 };

static int64_t task_size(const Job *job, int64_t queries, int64_t multiple, int64_t largest) {
    int64_t size =
        round_up(pieces(queries, TASKS_A_THREAD * (int64_t)job->options.threads), multiple);
    return MIN(size, largest);
}

void search_tree(Job *job, Search *search) {
    const odd_index *index = search->index;
    Arena scratch = {0};
    /* Queries that follow their neighbours find the cache warm and their radius nearly known. */
    if (search->drops_self) search->order = index->tree->order;
    else if (search->count >= QUERIES_WORTH_ORDERING)
        search->order = split_rows(job, &search->queries, &scratch, &scratch).order;
    double d = index->table.columns;
    double cycles = 1000 + 40.0 * search->k + d * MIN(index->table.rows / 16.0, 10 * d * d);
    job_run(job, search->count, task_size(job, search->count, 1, TREE_QUERIES_A_TASK), cycles,
            kernels_for(job->options.isa)->walk_tree, search);
    arena_free(&scratch);
}

/* A row hidden behind k copies has the same answer as the copy before it. */
static void answer_spare_copies(const Search *search) {
    const Scan *scan = search->index->scan;
    int64_t k = search->k - 1;
    for (int64_t row = 0; row < search->queries.rows; row++) {
        if (scan->copies_before[row] <= k) continue;
        int64_t earlier = scan->earlier_copy[row];
        memcpy(search->distances + row * k, search->distances + earlier * k, k * sizeof(double));
        memcpy(search->indices + row * k, search->indices + earlier * k, k * sizeof(int64_t));
    }
}

void search_scan(Job *job, Search *search) {
    const odd_index *index = search->index;
    const Kernels *kernels = kernels_for(job->options.isa);
    Arena scratch = {0};
    search->offsets = offsets_without_spare_copies(job, index, search->k, &scratch);
    if (search->drops_self || search->cells) {
        int64_t all = search->count;
        int32_t *left = TAKE(&scratch, job, int32_t, all);
        if (job_ok(job) && search->cells) search->count = kernels->scan_cells(job, search, left);
        /* Sharing keys makes all rows as cheap as half of them. */
        if (job_ok(job) && search->drops_self && search->count > all / 2)
            search->count = kernels->scan_pairs(job, search, left);
        search->order = left;
    }
    double cycles =
        1000 + 40.0 * search->k + index->table.rows * (0.1 + index->table.columns / 50.0);
    job_run(job, search->count, task_size(job, search->count, PANEL, BATCH), cycles,
            kernels->scan_rows, search);
    if (search->drops_self && job_ok(job)) answer_spare_copies(search);
    arena_free(&scratch);
}

static int run(Job *job, Search *search) {
    search->count = search->queries.rows;
    if (job_ok(job)) (search->index->tree ? search_tree : search_scan)(job, search);
    return job_end(job);
}

static Search nearest_search(const odd_index *index, odd_table queries, int64_t k,
                             double *distances, int64_t *indices) {
    bool self = !queries.columns;
    return (Search){.index = index,
                    .queries = self ? index->table : queries,
                    .k = k + self,
                    .drops_self = self,
                    .distances = distances,
                    .indices = indices};
}

int odd_nearest(odd_options options, const odd_index *index, odd_table queries, int64_t k,
                double *distances, int64_t *indices) {
    Search search = nearest_search(index, queries, k, distances, indices);
    return run(&(Job){.options = options}, &search);
}

int odd_nearest_in_cells(odd_options options, const odd_cells *cells, odd_table queries,
                         int64_t probes, double *distances, int64_t *indices) {
    Search search = nearest_search(cells->index, queries, cells->k, distances, indices);
    search.cells = cells, search.probes = probes;
    return run(&(Job){.options = options}, &search);
}

static int run_range(odd_options options, Search *search, int64_t max_edges, odd_edges **out) {
    Job job = {.options = options};
    search->edges = *out = edges_new(&job, search->queries.rows, max_edges);
    if (run(&job, search) != ODD_OK) odd_edges_free(*out), *out = NULL;
    return job.status;
}

int odd_within(odd_options options, const odd_index *index, odd_table queries, const double *radii,
               int64_t max_edges, odd_edges **out) {
    Search search = {.index = index, .queries = queries, .radii = radii};
    return run_range(options, &search, max_edges, out);
}

int odd_containing(odd_options options, const odd_balls *balls, odd_table queries,
                   int64_t max_edges, odd_edges **out) {
    Search search = {.index = balls->index, .queries = queries, .balls = balls};
    return run_range(options, &search, max_edges, out);
}

int odd_containing_in_cells(odd_options options, const odd_cells *cells, odd_table queries,
                            const double *radii, int64_t probes, int64_t max_edges,
                            odd_edges **out) {
    odd_balls balls = {cells->index, radii};
    Search search = {.index = cells->index,
                     .queries = queries,
                     .balls = &balls,
                     .cells = cells,
                     .probes = probes};
    return run_range(options, &search, max_edges, out);
}
