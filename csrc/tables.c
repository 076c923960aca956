/* The public functions that need no index. */
#include "index.h"

enum { VALUES_A_TASK = 1 << 15, PAIRWISE_ROWS_A_TASK = 16, GROUPS_A_TASK = 16 };

typedef struct {
    const double *values;
    atomic_bool finite;
} Check;

int odd_finite(const double *values, int64_t count) {
    uint64_t carries = 0; /* only an exponent of all ones carries into the sign */
    for (int64_t i = 0; i < count; i++)
        carries |= (bits_of(values[i]) & 0x7ffULL << 52) + (1ULL << 52);
    return !(carries >> 63);
}

static void check_values(Worker *worker, void *context) {
    Check *check = context;
    while (next_task(worker))
        if (!odd_finite(check->values + worker->begin, worker->end - worker->begin))
            check->finite = false;
}

int odd_all_finite(odd_options options, odd_table table, int *finite) {
    Job job = {.options = options};
    Check check = {table.values, true};
    job_run(&job, table.rows * table.columns, VALUES_A_TASK, 0.5, check_values, &check);
    *finite = check.finite;
    return job_end(&job);
}

typedef struct {
    odd_table table;
    double *out;
} Scaling;

/* Dividing by the largest value first avoids overflow, and gives proportional rows equal results.
 */
static void unit_row(const double *row, int64_t d, double *out) {
    double largest = 0, squares = 0;
    for (int64_t j = 0; j < d; j++) largest = MAX(largest, fabs(row[j]));
    out[d] = largest == 0;
    if (largest == 0) largest = 1;
    for (int64_t j = 0; j < d; j++) out[j] = row[j] / largest;
    for (int64_t j = 0; j < d; j++) squares += out[j] * out[j];
    double length = sqrt(MAX(squares, 1));
    for (int64_t j = 0; j < d; j++) out[j] = out[j] / length + 0.0; /* no negative zeros */
}

static void scale_rows(Worker *worker, void *context) {
    const Scaling *scaling = context;
    int64_t d = scaling->table.columns;
    while (next_task(worker))
        for (int64_t i = worker->begin; i < worker->end; i++)
            unit_row(row_of(&scaling->table, i), d, scaling->out + i * (d + 1));
}

int odd_unit_rows(odd_options options, odd_table table, double *out) {
    Job job = {.options = options};
    job_run(&job, table.rows, pieces(VALUES_A_TASK, table.columns), 30 + 10.0 * table.columns,
            scale_rows, &(Scaling){table, out});
    return job_end(&job);
}

int odd_pairwise(odd_options options, int metric, odd_table x, odd_table y, double *out) {
    Job job = {.options = options};
    /* Counted low, because callers that ask for small blocks tend to have threads of their own. */
    double cycles = y.rows * (0.5 + x.columns / 48.0);
    job_run(&job, x.rows, PAIRWISE_ROWS_A_TASK, cycles, kernels_for(options.isa)->pairwise,
            &(Pairwise){metric, x, y, out});
    return job_end(&job);
}

int odd_among(odd_options options, int metric, odd_table table, const int64_t *members,
              int64_t groups, int64_t size, double *out) {
    Job job = {.options = options};
    job_run(&job, groups, GROUPS_A_TASK, 0, kernels_for(options.isa)->among,
            &(Groups){metric, table, members, size, out});
    return job_end(&job);
}
