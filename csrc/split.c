#include "split.h"

enum { SAMPLES = 32, FEWEST_ON_A_SIDE = 2, COLUMNS_AT_ONCE = 64, ROWS_AT_ONCE = 256 };

typedef struct {
    const odd_table *table;
    Partition partition;
    int32_t *spare;
    atomic_int splits_used;
    Range *ranges, *next_ranges; /* this round's work and the next one's */
    atomic_int next_count;
    int32_t share; /* one thread takes a range of this size down to its leaves */
} Splitter;

/* A row goes left if its value, and then its number, come before the pivot's. */
typedef struct {
    int64_t column;
    double value;
    int32_t row;
} Pivot;

INLINE bool goes_left(double value, int32_t row, Pivot pivot) {
    return (value < pivot.value) | ((value == pivot.value) & (row < pivot.row));
}

/* The mean of the sample's most spread column; the column is -1 if its rows are all equal.
 * Spread is the mean absolute deviation, which cannot overflow or underflow like a variance. */
static Pivot widest_mean(const odd_table *table, const int32_t *sample) {
    Pivot pivot = {-1, 0, 0};
    double widest = 0;
    for (int64_t first = 0; first < table->columns; first += COLUMNS_AT_ONCE) {
        int count = MIN(COLUMNS_AT_ONCE, table->columns - first);
        const double *base = row_of(table, sample[0]) + first;
        double mean[COLUMNS_AT_ONCE], spread[COLUMNS_AT_ONCE];
        for (int j = 0; j < count; j++) mean[j] = base[j], spread[j] = 0;
        for (int i = 1; i < SAMPLES; i++) {
            const double *row = row_of(table, sample[i]) + first;
            for (int j = 0; j < count; j++) mean[j] += row[j] / SAMPLES - base[j] / SAMPLES;
        }
        for (int i = 0; i < SAMPLES; i++) {
            const double *row = row_of(table, sample[i]) + first;
            for (int j = 0; j < count; j++) spread[j] += fabs(row[j] - mean[j]);
        }
        for (int j = 0; j < count; j++)
            if (spread[j] > widest) widest = spread[j], pivot = (Pivot){first + j, mean[j], 0};
    }
    return pivot;
}

static int count_left(const odd_table *table, const int32_t *sample, Pivot pivot) {
    int count = 0;
    for (int i = 0; i < SAMPLES; i++)
        count += goes_left(row_of(table, sample[i])[pivot.column], sample[i], pivot);
    return count;
}

/* A mean falls into the data's gaps, but alone it could peel off one row at a time. */
static Pivot balanced(const odd_table *table, const int32_t *sample, Pivot pivot) {
    int left = count_left(table, sample, pivot);
    int wanted = MAX(FEWEST_ON_A_SIDE, MIN(left, SAMPLES - FEWEST_ON_A_SIDE));
    for (int i = 0; left != wanted && i < SAMPLES; i++) {
        pivot = (Pivot){pivot.column, row_of(table, sample[i])[pivot.column], sample[i]};
        left = count_left(table, sample, pivot);
    }
    return pivot;
}

/* Rearranges the rows, keeping their order on each side, and returns the size of the left. */
static int32_t divide(const odd_table *table, int32_t *rows, int32_t *spare, int32_t size) {
    int32_t sample[SAMPLES], left = 0;
    for (int i = 0; i < SAMPLES; i++) sample[i] = rows[sample_position(i, SAMPLES, size)];
    Pivot pivot = widest_mean(table, sample);
    if (pivot.column >= 0) pivot = balanced(table, sample, pivot);
    for (int32_t first = 0; first < size; first += ROWS_AT_ONCE) {
        /* Sides are found ahead of the moves, so that cache misses overlap. */
        int32_t count = MIN(ROWS_AT_ONCE, size - first), row[ROWS_AT_ONCE];
        bool is_left[ROWS_AT_ONCE];
        memcpy(row, rows + first, count * sizeof *row);
        for (int i = 0; i < count; i++) {
            const double *values = row_of(table, row[i]);
            /* Where the sample is all copies of one row, those part from the rest. */
            is_left[i] = pivot.column < 0
                             ? same_row(values, row_of(table, sample[0]), table->columns)
                         : pivot.row ? goes_left(values[pivot.column], row[i], pivot)
                                     : values[pivot.column] < pivot.value;
        }
        for (int i = 0; i < count; i++) {
            rows[left] = spare[first + i - left] = row[i];
            left += is_left[i];
        }
    }
    memcpy(rows + left, spare, (size - left) * sizeof *rows);
    return left >= FEWEST_ON_A_SIDE && left < size ? left : size / 2;
}

static Range new_range(Splitter *splitter, int32_t begin, int32_t end) {
    return (Range){begin, end, end - begin > BATCH ? splitter->splits_used++ : -1};
}

static void split_range(Worker *worker, Splitter *splitter, Range range) {
    int32_t size = range_size(range);
    if (size > 64 * BATCH && !keep_going(worker)) return;
    int32_t middle = range.begin + divide(splitter->table, splitter->partition.order + range.begin,
                                          splitter->spare + range.begin, size);
    Range half[] = {new_range(splitter, range.begin, middle),
                    new_range(splitter, middle, range.end)};
    splitter->partition.splits[range.split] = (Split){middle, half[0].split, half[1].split};
    for (int i = 0; i < 2; i++) {
        if (half[i].split < 0) continue;
        if (size > splitter->share) splitter->next_ranges[splitter->next_count++] = half[i];
        else split_range(worker, splitter, half[i]);
    }
}

static void split_round(Worker *worker, void *context) {
    Splitter *splitter = context;
    while (next_task(worker)) split_range(worker, splitter, splitter->ranges[worker->begin]);
}

Partition split_rows(Job *job, const odd_table *table, Arena *keep, Arena *scratch) {
    int64_t n = table->rows;
    Splitter splitter = {
        .table = table,
        .partition = {TAKE(keep, job, int32_t, n + BATCH),
                      TAKE(scratch, job, Split, n / 2 + 1),
                      {0}},
        .spare = TAKE(scratch, job, int32_t, n),
        .ranges = TAKE(scratch, job, Range, n / BATCH + 1),
        .next_ranges = TAKE(scratch, job, Range, n / BATCH + 1),
        .share = n / 4 / job->options.threads,
    };
    if (!job_ok(job)) return splitter.partition;
    for (int32_t i = 0; i < n + BATCH; i++) splitter.partition.order[i] = i < n ? i : 0;
    splitter.ranges[0] = splitter.partition.whole = new_range(&splitter, 0, n);

    for (int count = n > BATCH; count; count = atomic_exchange(&splitter.next_count, 0)) {
        double cycles = 0;
        for (int i = 0; i < count; i++) {
            int32_t size = range_size(splitter.ranges[i]);
            cycles += size * (size > splitter.share ? 4 : 40 + 3.0 * table->columns);
        }
        job_run(job, count, 1, cycles / count, split_round, &splitter);
        Range *finished = splitter.ranges;
        splitter.ranges = splitter.next_ranges;
        splitter.next_ranges = finished;
    }
    return splitter.partition;
}
