/* Turns float64 rows into the panels that a scan compares. */

#define LARGEST_INTEGER 32767
#define ROUNDER 0x1.8p52     /* adding it leaves the nearest integer in the low bits */
#define SHORTEST_ROW 0x1p-40 /* a shorter one is rounded to zero */

/* Columns go in groups of SUMS, and a group that equals the origin's costs next to nothing. */
typedef struct {
    const odd_index *index;
    const odd_table *table;
    double *room;
    int32_t *starts; /* the first columns of one row's other groups */
    double *scaled;  /* their values in the frame */
    int64_t groups;
} Packer;

static Packer packer_open(Worker *worker, const odd_index *index, const odd_table *table) {
    int64_t padded = round_up(index->table.columns, SUMS);
    return (Packer){index,
                    table,
                    row_room(worker, table),
                    TAKE(&worker->scratch, worker->job, int32_t, padded / SUMS + 1),
                    TAKE(&worker->scratch, worker->job, double, padded),
                    0};
}

INLINE void find_occupied(Packer *packer, const double *row, uint64_t *occupied) {
    const double *origin = packer->index->scan->frame->origin;
    int64_t d = packer->index->table.columns, groups = 0;
    for (int64_t first = 0; first < d; first += 64 * SUMS) {
        uint64_t bits = 0;
        for (int64_t j = first; j < MIN(d, first + 64 * SUMS); j += SUMS) {
            vd gaps[PARTS] = {0};
            add_columns(ODD_CHEBYSHEV, gaps, row + j, origin + j, MIN(SUMS, d - j), 1);
            UNROLLED_FOR (int part = 1; part < PARTS; part++) gaps[0] += gaps[part];
            bool differs = vd_at_most(gaps[0], (vd){0}) != low_bits(DOUBLE_LANES);
            bits |= (uint64_t)differs << (j - first) / SUMS;
            packer->starts[groups] = j;
            groups += differs;
        }
        *occupied++ = bits;
    }
    packer->groups = groups;
}

/* Moves the occupied groups into the frame, hashes them, and returns the row's length. */
INLINE double scale_row(const Packer *packer, const double *row, uint64_t *hash) {
    const Frame frame = *packer->index->scan->frame;
    int64_t d = packer->index->table.columns;
    bool squared = has_squared_keys(packer->index->metric);
    vd sum = {0};
    vu mixed = {0};
    for (int64_t group = 0; group < packer->groups; group++)
        UNROLLED_FOR (int lane = 0; lane < SUMS; lane += DOUBLE_LANES) {
            int64_t j = MIN(packer->starts[group] + lane, d);
            vd value = load_up_to(row + j, d - j);
            vd scaled = UNCLAMPED(value, load_up_to(frame.origin + j, d - j), frame.scale);
            scaled = vd_max(vd_min(scaled, vd_all(FARTHEST)), vd_all(-FARTHEST));
            vd_store(packer->scaled + group * SUMS + lane, scaled);
            sum += squared ? scaled * scaled : vd_abs(scaled);
            mixed = (mixed << 7 | mixed >> 57) + (vu)(value + 0.0) + (uint64_t)j;
        }
    double length = 0;
    uint64_t mix = 0;
    UNROLLED_FOR (int lane = 0; lane < DOUBLE_LANES; lane++) {
        length += sum[lane];
        mix = (mix ^ mix >> 32 ^ mixed[lane] ^ mixed[lane] >> 32) * 0x9e3779b97f4a7c15;
    }
    *hash = mix;
    return squared ? sqrt(length) : length;
}

INLINE void write_floats(const Packer *packer, int32_t *words) {
    int64_t d = packer->index->table.columns;
    for (int64_t group = 0; group < packer->groups; group++)
        for (int64_t i = 0, j = packer->starts[group]; i < SUMS && j < d; i++, j++)
            memcpy(words + j * PANEL, &(float){packer->scaled[group * SUMS + i]}, sizeof *words);
}

/* Returns the sum of the integers' squares. */
INLINE double write_integers(const Packer *packer, double per_step, int32_t *words, int64_t width) {
    vd squares = {0};
    for (int64_t group = 0; group < packer->groups; group++) {
        uint64_t rounded[SUMS];
        UNROLLED_FOR (int lane = 0; lane < SUMS; lane += DOUBLE_LANES) {
            vd shifted = vd_load(packer->scaled + group * SUMS + lane) * per_step + ROUNDER;
            squares += (shifted - ROUNDER) * (shifted - ROUNDER);
            vd_store(rounded + lane, shifted);
        }
        int64_t word = packer->starts[group] / 2;
        UNROLLED_FOR (int i = 0; i < SUMS / 2; i++)
            if (word + i < width)
                words[(word + i) * PANEL] = (uint16_t)rounded[2 * i] | rounded[2 * i + 1] << 16;
    }
    double sum = 0;
    UNROLLED_FOR (int lane = 0; lane < DOUBLE_LANES; lane++) sum += squares[lane];
    return sum;
}

/* Each row has its own step, so an outlier costs the others no precision. A row's integers have
 * a length of about LARGEST_INTEGER, so no dot product overflows. Its words must be zero so far. */
static void pack_row(Packer *packer, const double *row, const Panels *panels, int64_t slot) {
    find_occupied(packer, row,
                  panels->occupied + slot * occupied_words(packer->index->table.columns));
    double length = scale_row(packer, row, panels->hashes + slot);
    panels->lengths[slot] = float_above(length);
    panels->steps[slot] = panels->offsets[slot] = 0;
    if (!has_squared_keys(packer->index->metric)) {
        write_floats(packer, words_of(panels, slot));
    } else if (length >= SHORTEST_ROW) {
        double step = panels->steps[slot] = float_above(length / LARGEST_INTEGER);
        panels->offsets[slot] =
            step * step * write_integers(packer, 1 / step, words_of(panels, slot), panels->width);
    }
}

static void list_active_words(const Packer *packer, const Panels *panels, int64_t slot) {
    const int32_t *words = words_of(panels, slot);
    int32_t *active = panels->active + slot / QUAD * (panels->width + 1), count = 0;
    bool skips_zeros = has_squared_keys(packer->index->metric);
    for (int64_t w = 0; w < panels->width; w++, words += PANEL) {
        active[1 + count] = w * PANEL;
        count += !skips_zeros | !!(words[0] | words[1] | words[2] | words[3]);
    }
    active[0] = count;
}

/* Fills `slots` slots from `first` on: with `count` rows, taken from position `from` of a list or
 * else of the table, and past them with hidden copies of one. */
static void pack_rows(Packer *packer, const int32_t *rows, int64_t from, int count,
                      const Panels *panels, int64_t first, int slots) {
    for (int i = 0; i < slots; i++) {
        if (i % PANEL == 0)
            memset(words_of(panels, first + i), 0, PANEL * panels->width * sizeof(int32_t));
        int64_t position = from + MIN(i, count - 1), row = rows ? rows[position] : position;
        if (rows && i + 2 < count) prefetch_row(packer->table, rows[position + 2]);
        pack_row(packer, read_row(packer->table, row, packer->room), panels, first + i);
        if (i >= count) panels->offsets[first + i] = INFINITY;
        if (panels->active && i % QUAD == QUAD - 1)
            list_active_words(packer, panels, first + i + 1 - QUAD);
    }
}

static void pack_table(Worker *worker, void *context) {
    const Packing *packing = context;
    Packer packer = packer_open(worker, packing->index, packing->table);
    while (next_task(worker))
        pack_rows(&packer, packing->rows, worker->begin, worker->end - worker->begin,
                  packing->panels, worker->begin, BATCH);
}
