/* Scales rows to length 1, for the cosine distance. */

/* Dividing by the largest value first avoids overflow, and gives proportional rows equal results.
 * The squares are added in the order of distances.h, so every instruction set agrees. */
INLINE void find_divisors(const double *row, int64_t d, double *divisors) {
    vd most = {0}, sums[PARTS] = {0};
    for (int64_t j = 0; j < d; j += DOUBLE_LANES)
        most = vd_max(vd_abs(load_up_to(row + j, d - j)), most);
    double largest = vd_most(most), squares = 0;
    divisors[0] = 1, divisors[1] = 0;
    if (largest == 0) return;
    for (int64_t first = 0; first < d; first += SUMS)
        UNROLLED_FOR (int part = 0; part < PARTS; part++) {
            int64_t j = MIN(first + part * DOUBLE_LANES, d);
            vd value = load_up_to(row + j, d - j) / largest;
            sums[part] += value * value;
        }
    UNROLLED_FOR (int i = 0; i < SUMS; i++) squares += sums[i / DOUBLE_LANES][i % DOUBLE_LANES];
    divisors[0] = largest, divisors[1] = 1 / sqrt(squares);
}

static void scale_rows(Worker *worker, void *context) {
    const Scaling *scaling = context;
    int64_t d = scaling->table.columns;
    double *room = row_room(worker, &scaling->table), own[2];
    while (next_task(worker))
        for (int64_t i = worker->begin; i < worker->end; i++) {
            const double *row = read_row(&scaling->table, i, room);
            find_divisors(row, d, scaling->units ? own : scaling->divisors + 2 * i);
            odd_table unit = {row, 1, d + 1, .divisors = own};
            if (scaling->units) read_columns(&unit, 0, 0, d + 1, scaling->units + i * (d + 1));
        }
}
