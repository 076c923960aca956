/* The public functions that need no index. */
#include "index.h"

enum { VALUES_A_TASK = 1 << 15, PAIRWISE_ROWS_A_TASK = 16, GROUPS_A_TASK = 16 };

typedef struct {
    odd_table table;
    atomic_bool finite;
} Check;

int odd_finite(const double *values, int64_t count) {
    uint64_t carries = 0; /* only an exponent of all ones carries into the sign */
    for (int64_t i = 0; i < count; i++)
        carries |= (bits_of(values[i]) & 0x7ffULL << 52) + (1ULL << 52);
    return !(carries >> 63);
}

static bool singles_are_finite(const float *values, int64_t count) {
    int finite = 1;
    for (int64_t i = 0; i < count; i++) finite &= fabsf(values[i]) <= FLT_MAX;
    return finite;
}

static void check_values(Worker *worker, void *context) {
    Check *check = context;
    const odd_table *table = &check->table;
    while (next_task(worker)) {
        int64_t first = worker->begin, count = worker->end - first;
        if (!(table->singles ? singles_are_finite(table->singles + first, count)
                             : odd_finite(table->values + first, count)))
            check->finite = false;
    }
}

int odd_all_finite(odd_options options, odd_table table, int *finite) {
    Job job = {.options = options};
    Check check = {table, true};
    job_run(&job, table.rows * table.columns, VALUES_A_TASK, 0.5, check_values, &check);
    *finite = check.finite;
    return job_end(&job);
}

static int scale_table(odd_options options, Scaling scaling) {
    Job job = {.options = options};
    int64_t d = scaling.table.columns;
    job_run(&job, scaling.table.rows, pieces(VALUES_A_TASK, d), 30 + 4.0 * d,
            kernels_for(options.isa)->scale_rows, &scaling);
    return job_end(&job);
}

int odd_unit_rows(odd_options options, odd_table table, double *out) {
    return scale_table(options, (Scaling){table, .units = out});
}

int odd_unit_divisors(odd_options options, odd_table table, double *out) {
    return scale_table(options, (Scaling){table, .divisors = out});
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
