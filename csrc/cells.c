/* Builds the cells: k-means on a sample, and then one round on all rows. */
#include "index.h"

enum { SAMPLES_A_CELL = 24, SAMPLE_ROUNDS = 3, NEAR_CELLS = 16 };

typedef struct {
    Job *job;
    odd_cells *cells;
    double *means;
    int32_t *numbers; /* for each cell, the one that it becomes */
} Builder;

static void rank(Job *job, Ranking ranking, int64_t count) {
    double cycles = ranking.cells->count * (0.2 + ranking.queries->columns / 60.0);
    job_run(job, count, BATCH, cycles, kernels_for(job->options.isa)->rank_cells, &ranking);
}

static void set_centres(Builder *builder, const odd_table *table, const int32_t *rows) {
    odd_cells *cells = builder->cells;
    panels_fill(builder->job, (Packing){cells->index, table, rows, &cells->centres}, cells->count);
}

/* Numbers the cells along a walk from each to the nearest that is left. The rows that one task
 * takes then want the same cells, which stay in the cache. */
static void number_along_walk(Builder *builder) {
    odd_cells *cells = builder->cells;
    int64_t count = cells->count, near = MIN(NEAR_CELLS, count), lowest_left = 0;
    Arena scratch = {0};
    int32_t *nearest = TAKE(&scratch, builder->job, int32_t, count *near),
            *numbers = builder->numbers;
    rank(builder->job, (Ranking){cells, &cells->index->table, NULL, &cells->centres, near, nearest},
         count);
    memset(numbers, -1, count * sizeof *numbers);
    for (int32_t number = 0, cell = 0; number < count && job_ok(builder->job); number++) {
        while (numbers[lowest_left] >= 0) lowest_left++;
        const int32_t *next = nearest + cell * near, *end = next + near;
        while (next < end && numbers[*next] >= 0) next++;
        cell = next < end ? *next : lowest_left;
        numbers[cell] = number;
    }
    arena_free(&scratch);
}

/* Makes the listed rows the members, each of its cell in `homes`, and moves the centres to their
 * means. Cells are renumbered, and empty ones dropped. */
static void regroup(Builder *builder, const int32_t *rows, const int32_t *homes, int64_t count) {
    odd_cells *cells = builder->cells;
    const odd_table *table = &cells->index->table;
    number_along_walk(builder);
    if (!job_ok(builder->job)) return;
    int32_t *starts = cells->starts, *numbers = builder->numbers, kept = 0;
    memset(starts, 0, (cells->count + 1) * sizeof *starts);
    for (int64_t i = 0; i < count; i++) starts[numbers[homes[i]]]++;
    for (int64_t cell = 0; cell < cells->count; cell++) starts[cell + 1] += starts[cell];
    for (int64_t i = count; i--;) cells->members[--starts[numbers[homes[i]]]] = rows[i];
    for (int64_t cell = 0; cell < cells->count; cell++)
        if (starts[cell + 1] > starts[kept]) starts[++kept] = starts[cell + 1];
    cells->count = kept;

    job_run(builder->job, kept, 1, (double)count / kept * table->columns,
            kernels_for(builder->job->options.isa)->average_cells,
            &(Averaging){cells, builder->means});
    set_centres(builder, &(odd_table){builder->means, kept, table->columns}, NULL);
}

static void learn_centres(Builder *builder, const int32_t *rows, int64_t count, int32_t *homes,
                          Arena *scratch) {
    odd_cells *cells = builder->cells;
    const odd_table *table = &cells->index->table;
    int64_t samples = MIN(count, SAMPLES_A_CELL * cells->count);
    int32_t *sample = TAKE(scratch, builder->job, int32_t, samples), *seeds = builder->numbers;
    if (!sample) return;
    for (int64_t i = 0; i < samples; i++) sample[i] = rows[sample_position(i, samples, count)];
    for (int64_t i = 0; i < cells->count; i++)
        seeds[i] = sample[sample_position(i, cells->count, samples)];
    set_centres(builder, table, seeds);
    for (int round = 0; round < SAMPLE_ROUNDS; round++) {
        rank(builder->job, (Ranking){cells, table, sample, NULL, 1, homes}, samples);
        regroup(builder, sample, homes, samples);
    }
}

static void build(Job *job, odd_cells *cells, Arena *scratch) {
    const odd_index *index = cells->index;
    const odd_table *table = &index->table;
    int64_t n = table->rows, d = table->columns, count = 0;
    Builder builder = {job, cells, TAKE(scratch, job, double, cells->count *d),
                       TAKE(scratch, job, int32_t, cells->count)};
    int32_t *rows = TAKE(scratch, job, int32_t, n), *homes = TAKE(scratch, job, int32_t, n);
    cells->members = TAKE(&cells->memory, job, int32_t, n + BATCH);
    cells->starts = TAKE(&cells->memory, job, int32_t, cells->count + 1);
    cells->of_row = TAKE(&cells->memory, job, int32_t, n);
    cells->centres =
        panels_take(&cells->memory, job, index->metric, cells->count, d, cells_panel_kind(cells));
    if (!job_ok(job)) return;
    for (int32_t row = 0; row < n; row++)
        if (index->scan->copies_before[row] <= cells->k) rows[count++] = row;
    cells->count = MIN(cells->count, count);

    learn_centres(&builder, rows, count, homes, scratch);
    const Panels *packed = count == n && !cells->spare ? &index->scan->panels : NULL;
    rank(job, (Ranking){cells, table, rows, packed, 1, homes}, count);
    regroup(&builder, rows, homes, count);
    /* A cell's tiles begin at any panel, so the last may reach into one more batch. */
    cells->panels =
        panels_take(&cells->memory, job, index->metric, count + BATCH, d, cells_panel_kind(cells));
    if (!job_ok(job)) return;
    for (int64_t slot = count; slot < count + BATCH; slot++)
        cells->members[slot] = cells->members[0];
    panels_fill(job, (Packing){index, table, cells->members, &cells->panels}, count + BATCH);
    memset(cells->of_row, -1, n * sizeof *cells->of_row);
    for (int32_t cell = 0; cell < cells->count; cell++)
        for (int64_t slot = cells->starts[cell]; slot < cells->starts[cell + 1]; slot++)
            cells->of_row[cells->members[slot]] = cell;
}

int odd_cells_build(odd_options options, const odd_index *index, int64_t count, int64_t k,
                    int64_t spare, odd_cells **out) {
    Job job = {.options = options};
    odd_cells *cells = *out = calloc(1, sizeof *cells);
    if (!cells) return ODD_NO_MEMORY;
    cells->index = index;
    cells->count = count, cells->k = k, cells->spare = spare;
    Arena scratch = {0};
    build(&job, cells, &scratch);
    arena_free(&scratch);
    if (!job_ok(&job)) odd_cells_free(cells), *out = NULL;
    return job_end(&job);
}

int64_t odd_cells_count(const odd_cells *cells) { return cells->count; }
const int32_t *odd_cells_of_rows(const odd_cells *cells) { return cells->of_row; }

void odd_cells_free(odd_cells *cells) {
    if (cells) arena_free(&cells->memory);
    free(cells);
}

int odd_cells_rank(odd_options options, const odd_cells *cells, odd_table queries, int64_t probes,
                   int32_t *out) {
    Job job = {.options = options};
    rank(&job, (Ranking){cells, &queries, NULL, NULL, probes, out}, queries.rows);
    return job_end(&job);
}
