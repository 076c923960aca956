/* Turns float64 rows into the panels that a scan compares. */

#define LARGEST_INTEGER 32767
#define SHORTEST_ROW 0x1p-40 /* a shorter one is rounded to zero */

typedef struct {
    const odd_index *index;
    double *scaled;   /* one row in the frame */
    int16_t *rounded; /* and as integers */
} Packer;

static Packer packer_open(Worker *worker, const odd_index *index) {
    int64_t padded = round_up(index->table.columns, 32);
    Packer packer = {index, TAKE(&worker->scratch, worker->job, double, padded),
                     TAKE(&worker->scratch, worker->job, int16_t, padded)};
    if (packer.scaled) memset(packer.scaled, 0, padded * sizeof *packer.scaled);
    return packer;
}

/* Moves a row into the frame, notes its occupied columns and its hash, and returns its length. */
static double scale_row(const Packer *packer, const double *row, uint64_t *occupied,
                        uint64_t *hash) {
    const Frame frame = *packer->index->scan->frame;
    int64_t d = packer->index->table.columns;
    bool squared = has_squared_keys(packer->index->metric);
    vd sum = {0};
    vu mixed = {0};
    for (int64_t first = 0; first < d; first += 64 * SUMS) {
        uint64_t bits = 0;
        for (int64_t j = first; j < MIN(d, first + 64 * SUMS); j += DOUBLE_LANES) {
            vd value = load_up_to(row + j, d - j), origin = load_up_to(frame.origin + j, d - j);
            vd scaled = UNCLAMPED(value, origin, frame.scale);
            scaled = vd_max(vd_min(scaled, vd_all(FARTHEST)), vd_all(-FARTHEST));
            vd_store(packer->scaled + j, scaled);
            sum += squared ? scaled * scaled : vd_abs(scaled);
            bool usual = vd_at_most(vd_abs(value - origin), (vd){0}) == low_bits(DOUBLE_LANES);
            bits |= (uint64_t)!usual << (j - first) / SUMS;
            mixed = (mixed << 7 | mixed >> 57) + (vu)(value + 0.0);
        }
        *occupied++ = bits;
    }
    double length = 0;
    uint64_t mix = 0;
    UNROLL for (int lane = 0; lane < DOUBLE_LANES; lane++) {
        length += sum[lane];
        mix = (mix ^ mix >> 32 ^ mixed[lane] ^ mixed[lane] >> 32) * 0x9e3779b97f4a7c15;
    }
    *hash = mix;
    return squared ? sqrt(length) : length;
}

/* Each row has its own step, so an outlier costs the others no precision. A row's integers have
 * a length of about LARGEST_INTEGER, so no dot product overflows. */
static void pack_row(const Packer *packer, const double *row, const Panels *panels, int64_t slot) {
    int64_t d = packer->index->table.columns, width = panels->width;
    double length =
        scale_row(packer, row, panels->occupied + slot * occupied_words(d), panels->hashes + slot);
    int32_t *words = panels->words + slot / PANEL * PANEL * width + slot % PANEL;
    panels->lengths[slot] = float_above(length);
    if (!has_squared_keys(packer->index->metric)) {
        panels->steps[slot] = panels->offsets[slot] = 0;
        for (int64_t j = 0; j < d; j++)
            memcpy(words + j * PANEL, &(float){packer->scaled[j]}, sizeof *words);
        return;
    }
    float step = length < SHORTEST_ROW ? 0 : float_above(length / LARGEST_INTEGER);
    double per_step = step ? 1.0 / step : 0;
    const double *scaled = packer->scaled;
    int16_t *rounded = packer->rounded;
    int32_t squares = 0;
    for (int64_t j = 0; j < round_up(d, 32); j++) {
        rounded[j] = (int32_t)(scaled[j] * per_step + 0x1.8p52 - 0x1.8p52); /* to the nearest */
        squares += rounded[j] * rounded[j];
    }
    for (int64_t w = 0; w < width; w++) memcpy(words + w * PANEL, rounded + 2 * w, sizeof *words);
    panels->steps[slot] = step;
    panels->offsets[slot] = (double)step * step * squares;
}

static void list_active_words(const Packer *packer, const Panels *panels, int64_t slot) {
    const int32_t *words = panels->words + slot / PANEL * PANEL * panels->width + slot % PANEL;
    int32_t *active = panels->active + slot / QUAD * (panels->width + 1), count = 0;
    bool skips_zeros = has_squared_keys(packer->index->metric);
    for (int64_t w = 0; w < panels->width; w++, words += PANEL) {
        active[1 + count] = w * PANEL;
        count += !skips_zeros | !!(words[0] | words[1] | words[2] | words[3]);
    }
    active[0] = count;
}

/* Fills `slots` slots from `first` on: with the rows, and past them with hidden copies of one. */
static void pack_rows(const Packer *packer, const double **rows, int count, const Panels *panels,
                      int64_t first, int slots) {
    for (int i = 0; i < slots; i++) {
        pack_row(packer, rows[MIN(i, count - 1)], panels, first + i);
        if (i >= count) panels->offsets[first + i] = INFINITY;
        if (i % QUAD == QUAD - 1) list_active_words(packer, panels, first + i + 1 - QUAD);
    }
}

static void pack_index(Worker *worker, void *context) {
    const odd_index *index = context;
    Packer packer = packer_open(worker, index);
    while (next_task(worker)) {
        const double *rows[BATCH];
        int count = worker->end - worker->begin;
        for (int i = 0; i < count; i++) rows[i] = row_of(&index->table, worker->begin + i);
        pack_rows(&packer, rows, count, &index->scan->panels, worker->begin, BATCH);
    }
}
