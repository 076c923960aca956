/* Sorts rows by their first column, then their second, and so on: multikey quicksort. Scaling a
 * column leaves this order as it was, which an order by hashes would not.
 *
 * A key is a value's float32 place within the range of its run. Rows whose keys tie get new ones:
 * from the same column if they still differ in it, or else from the next. */

enum { FEW_TO_SORT = 16, ROWS_WORTH_POLLING = 4096 };

typedef struct {
    Worker *worker;
    odd_table table;
    Keyed spare;
    double *values;
} Sorter;

/* Rows that are equal before `column`. */
typedef struct {
    Keyed items;
    int64_t count, column;
} Run;

/* Keys a run by the first column that varies in it. If there is none, nothing is left to sort. */
static Run with_new_keys(const Sorter *sorter, Run run) {
    for (; run.count > 1 && run.column < sorter->table.columns; run.column++) {
        vd low = vd_all(INFINITY), high = -low;
        for (int64_t i = 0; i < run.count; i += DOUBLE_LANES) {
            vd values = gather(&sorter->table, run.items.rows + i, run.count - i, run.column);
            low = vd_min(low, values), high = vd_max(high, values);
            vd_store(sorter->values + i, values);
        }
        Extent range = extent_of(low, high);
        if (range.low == range.high) continue;
        double shrink = isinf(range.high - range.low) ? 0.5 : 1;
        double origin = range.low * shrink, span = range.high * shrink - origin;
        for (int64_t i = 0; i < run.count; i++)
            run.items.keys[i] = fabs(sorter->values[i] * shrink - origin) / span;
        return run;
    }
    return (Run){0};
}

static Run part_of(Run run, int64_t begin, int64_t end) {
    return (Run){{run.items.keys + begin, run.items.rows + begin}, end - begin, run.column};
}

static void sort_run(const Sorter *sorter, Run run);

/* Places each row by counting the keys before its own, and then settles the ties. */
static void sort_few(const Sorter *sorter, Run run) {
    float keys[FEW_TO_SORT];
    int32_t rows[FEW_TO_SORT], places[FEW_TO_SORT];
    memcpy(keys, run.items.keys, sizeof keys), memcpy(rows, run.items.rows, sizeof rows);
    for (int i = 0; i < run.count; i += LANES) {
        vi own = vi_load(keys + i), before = vi_all(0); /* no key is negative: bits sort alike */
        for (int j = 0; j < run.count; j++)
            before -= vi_all(((const int32_t *)keys)[j]) + (vi_counting(i) > j) < own;
        vi_store(places + i, before);
    }
    for (int i = 0; i < run.count; i++)
        run.items.keys[places[i]] = keys[i], run.items.rows[places[i]] = rows[i];
    for (int begin = 0, end; begin < run.count; begin = end) {
        for (end = begin + 1; end < run.count && run.items.keys[end] == run.items.keys[begin];)
            end++;
        if (end - begin > 1) sort_run(sorter, with_new_keys(sorter, part_of(run, begin, end)));
    }
}

static float pivot_of(Run run) {
    float a = run.items.keys[sample_position(0, 3, run.count)];
    float b = run.items.keys[sample_position(1, 3, run.count)];
    float c = run.items.keys[sample_position(2, 3, run.count)];
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

static void sort_run(const Sorter *sorter, Run run) {
    while (run.count > FEW_TO_SORT) {
        if (run.count > ROWS_WORTH_POLLING && !keep_going(sorter->worker)) return;
        float pivot = pivot_of(run);
        int64_t count = part_by_key(run.items, run.count, pivot, sorter->spare, true);
        bool is_greatest = count == run.count;
        if (is_greatest)
            count = part_by_key(run.items, count, pivot ? nextafterf(pivot, 0) : -1, sorter->spare,
                                true);
        Run front = part_of(run, 0, count), back = part_of(run, count, run.count);
        if (is_greatest) back = with_new_keys(sorter, back);
        sort_run(sorter, front.count < back.count ? front : back);
        run = front.count < back.count ? back : front;
    }
    if (run.count > 1) sort_few(sorter, run);
}

static void order_rows(Worker *worker, void *context) {
    const Ordering *ordering = context;
    int64_t rows = ordering->table.rows;
    Keyed items = take_keyed(worker, rows);
    Sorter sorter = {worker, ordering->table, take_keyed(worker, rows),
                     TAKE(&worker->scratch, worker->job, double, rows + BATCH)};
    if (!job_ok(worker->job)) return;
    for (int64_t i = 0; i < rows; i++) items.rows[i] = i;
    sort_run(&sorter, with_new_keys(&sorter, (Run){items, rows, 0}));
    memcpy(ordering->order, items.rows, rows * sizeof(int32_t));
}
