/* Fails each allocation and each thread start in turn, and interrupts a search. The sanitizers
 * catch what is then leaked or misused. Link with --wrap for malloc, calloc and pthread_create. */
#include "nodes.h"

enum { ROWS = 2200, QUERIES = 40, K = 5 };

static atomic_long countdown = -1;

static bool is_doomed(void) { return countdown-- == 0; }

void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

void *__wrap_malloc(size_t size) { return is_doomed() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) {
    return is_doomed() ? NULL : __real_calloc(count, size);
}
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    return is_doomed() ? 1 : __real_pthread_create(thread, attributes, run, argument);
}

static odd_table make_table(int rows, int columns) {
    double *values = NEW(double, rows *columns);
    for (int i = 0; i < rows * columns; i++)
        values[i] = rand() % 1000 + i / columns % 2 * (columns < 4) * 1e9;
    return (odd_table){values, rows, columns};
}

typedef struct {
    double distances[ROWS * K], radii[ROWS], among[K * K], depths[ROWS], rough[QUERIES * K],
        own_rough[ROWS * K];
    int64_t indices[ROWS * K], within, containing, in_cells;
} Answers;

static int count_edges(int status, odd_edges *edges, int64_t *count) {
    if (status == ODD_OK) *count = odd_edges_count(edges);
    odd_edges_free(edges);
    return status;
}

static int use_forest(odd_options options, odd_table table, double *depths) {
    static int32_t order[ROWS];
    static const double depth_to_go[ROWS + 1];
    odd_scaled_table rows = {table, table.values, table.values};
    odd_grove *grove = NULL;
    odd_forest *forest = NULL;
    odd_isolation plan = {8, ROWS, 1, 0, depth_to_go};
    int status = odd_row_order(options, table, order);
    if (!status) status = odd_isolate(options, rows, order, plan, &grove);
    if (!status) status = odd_forest_build(options, nodes_of(grove, plan), &forest);
    if (!status) status = odd_forest_sum_rows(options, forest, rows, depths);
    odd_forest_free(forest);
    odd_grove_free(grove);
    return status;
}

static int use_cells(odd_options options, const odd_index *index, odd_table queries, Answers *out) {
    static int64_t indices[ROWS * K];
    odd_cells *cells;
    int status = odd_cells_build(options, index, 30, K, 3, &cells);
    if (!status)
        status = odd_nearest_in_cells(options, cells, (odd_table){0}, 2, out->own_rough, indices);
    if (!status) status = odd_nearest_in_cells(options, cells, queries, 2, out->rough, indices);
    if (!status) {
        odd_edges *edges;
        status = odd_containing_in_cells(options, cells, queries, out->radii, 2, INT32_MAX, &edges);
        status = count_edges(status, edges, &out->in_cells);
    }
    odd_cells_free(cells);
    return status;
}

static int use_everything(odd_table table, Answers *out) {
    odd_options options = {3, ODD_AVX512, NULL};
    odd_table queries = {table.values, QUERIES, table.columns};
    odd_index *index;
    odd_balls *balls = NULL;
    odd_edges *edges;
    int status = odd_index_build(options, table, ODD_EUCLIDEAN, ODD_FASTEST, &index);
    if (!status)
        status = odd_nearest(options, index, (odd_table){0}, K, out->distances, out->indices);
    for (int i = 0; i < ROWS && !status; i++)
        out->radii[i] = out->distances[i * K] * (i == 7 ? 1e3 : 1);
    if (!status) status = odd_among(options, ODD_EUCLIDEAN, table, out->indices, 1, K, out->among);
    if (!status) {
        status = odd_within(options, index, queries, out->radii, INT32_MAX, &edges);
        status = count_edges(status, edges, &out->within);
    }
    if (!status) status = odd_balls_build(options, index, out->radii, &balls);
    if (!status) {
        status = odd_containing(options, balls, queries, INT32_MAX, &edges);
        status = count_edges(status, edges, &out->containing);
    }
    if (!status && odd_index_engine(index) == ODD_SCAN)
        status = use_cells(options, index, queries, out);
    odd_balls_free(balls);
    odd_index_free(index);
    return status ? status : use_forest(options, table, out->depths);
}

/* A failure is either reported or made up for. */
static void check_failures(int columns, int every) {
    static Answers expected, found;
    odd_table table = make_table(ROWS, columns);
    countdown = -1;
    CHECK(use_everything(table, &expected) == ODD_OK);
    long calls = -1 - countdown, reported = 0;
    for (long doomed = 0; doomed < calls; doomed += every) {
        snprintf(current_case, sizeof current_case, "%d columns, call %ld", columns, doomed);
        memset(&found, 0, sizeof found);
        countdown = doomed;
        int status = use_everything(table, &found);
        CHECK(status == ODD_NO_MEMORY ||
              (status == ODD_OK && !memcmp(&found, &expected, sizeof found)));
        reported += status == ODD_NO_MEMORY;
    }
    countdown = -1;
    CHECK(reported > 0);
    printf("%ld failures reported on %d columns\n", reported, columns);
    free((void *)table.values);
}

static int always(void) { return 1; }

/* Left alone, this search would run for many seconds. */
static void check_interrupt(int engine) {
    snprintf(current_case, sizeof current_case, "interrupt, engine %d", engine);
    odd_table table = make_table(150000, 24);
    double *distances = NEW(double, table.rows);
    int64_t *indices = NEW(int64_t, table.rows);
    odd_index *index;
    CHECK(odd_index_build((odd_options){2, ODD_AVX512, NULL}, table, ODD_MANHATTAN, engine,
                          &index) == ODD_OK);
    odd_options options = {4, ODD_AVX512, always};
    CHECK(odd_nearest(options, index, (odd_table){0}, 1, distances, indices) == ODD_INTERRUPTED);
    if (engine == ODD_SCAN) {
        odd_cells *cells;
        CHECK(odd_cells_build(options, index, 100000, 1, 0, &cells) == ODD_INTERRUPTED);
        CHECK(odd_cells_build((odd_options){2, ODD_AVX512}, index, 8, 1, 0, &cells) == ODD_OK);
        CHECK(odd_nearest_in_cells(options, cells, (odd_table){0}, odd_cells_count(cells),
                                   distances, indices) == ODD_INTERRUPTED);
        odd_cells_free(cells);
    }
    odd_index_free(index);
    free((void *)table.values), free(distances), free(indices);
}

/* An argument N fails only every N-th call. */
int main(int argc, char **argv) {
    int every = argc > 1 ? atoi(argv[1]) : 1;
    check_failures(3, every);
    check_failures(32, every);
    check_interrupt(ODD_TREE);
    check_interrupt(ODD_SCAN);
    return 0;
}
