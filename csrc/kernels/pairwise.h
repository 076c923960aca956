/* Every distance between two tables, or within groups of rows. */

enum { PAIRWISE_BLOCK = 512, PAIRWISE_BLOCK_VALUES = 4096 };

static void pairwise(Worker *worker, void *context) {
    const Pairwise *pairs = context;
    Ruler ruler = {.metric = pairs->metric, .table = pairs->y};
    int64_t n = pairs->y.rows;
    int64_t block =
        MIN(PAIRWISE_BLOCK, round_up(pieces(PAIRWISE_BLOCK_VALUES, pairs->y.columns), SUMS));
    int32_t rows[PAIRWISE_BLOCK];
    double distances[PAIRWISE_BLOCK];
    while (next_task(worker))
        for (int64_t first = 0; first < n && keep_going(worker); first += block) {
            int64_t count = MIN(block, n - first);
            for (int64_t i = 0; i < round_up(count, SUMS); i++) rows[i] = MIN(first + i, n - 1);
            for (int64_t query = worker->begin; query < worker->end; query++) {
                ruler.query = row_of(&pairs->x, query);
                measure(&ruler, rows, count, distances);
                memcpy(pairs->out + query * n + first, distances, count * sizeof *distances);
            }
        }
}

static void among(Worker *worker, void *context) {
    const Groups *groups = context;
    int64_t size = groups->size;
    Ruler ruler = {.metric = groups->metric, .table = groups->table};
    int32_t *rows = TAKE(&worker->scratch, worker->job, int32_t, size + SUMS);
    double *distances = TAKE(&worker->scratch, worker->job, double, size + SUMS);
    double *room = row_room(worker, &groups->table);
    while (next_task(worker))
        for (int64_t group = worker->begin; group < worker->end; group++) {
            double *out = groups->out + group * size * size;
            for (int64_t i = 0; i < size + SUMS; i++)
                rows[i] = groups->members[group * size + MIN(i, size - 1)];
            for (int64_t i = 0; i < size; i++) {
                if (i % BATCH == BATCH - 1 && !keep_going(worker)) return;
                ruler.query = read_row(&groups->table, rows[i], room);
                measure(&ruler, rows + i + 1, size - i - 1, distances);
                out[i * size + i] = 0;
                for (int64_t j = i + 1; j < size; j++)
                    out[i * size + j] = out[j * size + i] = distances[j - i - 1];
            }
        }
}
