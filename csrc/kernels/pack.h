/* Turns float64 rows into the panels that a scan compares. */

#define LARGEST_INTEGER 32767
#define LARGEST_BYTE 127
#define ROUNDER 0x1.8p52     /* adding it and taking it away leaves the nearest integer */
#define SHORTEST_ROW 0x1p-40 /* a shorter one is rounded to zero */

/* Columns go in groups of SUMS, and a group that equals the origin's costs next to nothing. */
typedef struct {
    const odd_index *index;
    const odd_table *table;
    double *room;
    int32_t *starts; /* the first columns of one row's other groups */
    double *scaled;  /* their values in the frame */
    int32_t *whole;  /* and as integers */
    int64_t groups;
} Packer;

static Packer packer_open(Worker *worker, const odd_index *index, const odd_table *table) {
    int64_t padded = round_up(index->table.columns, SUMS);
    return (Packer){index,
                    table,
                    row_room(worker, table),
                    TAKE(&worker->scratch, worker->job, int32_t, padded / SUMS + 1),
                    TAKE(&worker->scratch, worker->job, double, padded),
                    TAKE(&worker->scratch, worker->job, int32_t, padded),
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

INLINE void occupy_all(Packer *packer) {
    int64_t groups = pieces(packer->index->table.columns, SUMS);
    for (; packer->groups < groups; packer->groups++)
        packer->starts[packer->groups] = packer->groups * SUMS;
}

/* Moves the occupied groups into the frame, hashes them, and returns the row's length. */
INLINE double scale_row(Packer packer, const double *row, uint64_t *hash) {
    const Frame frame = *packer.index->scan->frame;
    int64_t d = packer.index->table.columns;
    bool squared = has_squared_keys(packer.index->metric);
    vd sum = {0};
    vu mixed = {0};
    for (int64_t group = 0; group < packer.groups; group++)
        UNROLLED_FOR (int lane = 0; lane < SUMS; lane += DOUBLE_LANES) {
            int64_t j = MIN(packer.starts[group] + lane, d);
            vd value = load_up_to(row + j, d - j);
            vd scaled = UNCLAMPED(value, load_up_to(frame.origin + j, d - j), frame.scale);
            scaled = vd_max(vd_min(scaled, vd_all(FARTHEST)), vd_all(-FARTHEST));
            vd_store(packer.scaled + group * SUMS + lane, scaled);
            sum += squared ? scaled * scaled : vd_abs(scaled);
            mixed = (mixed << 7 | mixed >> 57) + (vu)(value + 0.0) + (uint64_t)j;
        }
    double length = vd_sum(sum);
    uint64_t mix = 0;
    UNROLLED_FOR (int lane = 0; lane < DOUBLE_LANES; lane++) {
        mix = (mix ^ mix >> 32 ^ mixed[lane] ^ mixed[lane] >> 32) * 0x9e3779b97f4a7c15;
    }
    if (hash) *hash = mix;
    return squared ? sqrt(length) : length;
}

INLINE void write_floats(const Packer *packer, int32_t *words) {
    int64_t d = packer->index->table.columns;
    for (int64_t group = 0; group < packer->groups; group++)
        for (int64_t i = 0, j = packer->starts[group]; i < SUMS && j < d; i++, j++)
            memcpy(words + j * PANEL, &(float){packer->scaled[group * SUMS + i]}, sizeof *words);
}

INLINE double largest_coordinate(const Packer *packer) {
    vd most = {0};
    for (int64_t j = 0; j < packer->groups * SUMS; j += DOUBLE_LANES)
        most = vd_max(vd_abs(vd_load(packer->scaled + j)), most);
    return vd_most(most);
}

/* Rounds the row to whole steps, as integers of so many bytes. */
INLINE void write_integers(int bytes, Packer packer, float step, const Panels *panels,
                           int64_t slot) {
    int32_t *words = words_of(panels, slot), *restrict whole = packer.whole;
    int64_t width = panels->width, count = packer.groups * SUMS;
    double per_step = 1.0 / step;
    vd squares = {0}, total = {0};
    for (int64_t j = 0; j < count; j += DOUBLE_LANES) {
        typedef int32_t narrowed __attribute__((vector_size(4 * DOUBLE_LANES)));
        vd rounded = vd_load(packer.scaled + j) * per_step + ROUNDER - ROUNDER;
        squares += rounded * rounded, total += rounded;
        narrowed integers = __builtin_convertvector(rounded, narrowed);
        memcpy(whole + j, &integers, sizeof integers);
    }
    int8_t *narrow = (int8_t *)packer.scaled;
    for (int64_t j = 0; j < count; j++)
        if (bytes == 1) narrow[j] = whole[j];
        else ((int16_t *)narrow)[j] = whole[j];
    for (int64_t group = 0; group < packer.groups; group++) {
        int64_t word = packer.starts[group] / 4 * bytes;
        UNROLLED_FOR (int i = 0; i < SUMS / 4 * bytes; i++)
            if (word + i < width)
                memcpy(words + (word + i) * PANEL, narrow + group * SUMS * bytes + 4 * i, 4);
    }
    panels->steps[slot] = step;
    panels->offsets[slot] = (double)step * step * vd_sum(squares);
    if (bytes == 1) panels->totals[slot] = vd_sum(total);
}

/* Each row has its own step, so an outlier costs the others no precision. A row's 16-bit integers
 * have a length of about LARGEST_INTEGER, so no dot product overflows. Its words must be zero so
 * far. */
static void pack_row(Packer *packer, const double *row, const Panels *panels, int64_t slot) {
    int64_t words = occupied_words(packer->index->table.columns);
    if (panels->occupied) find_occupied(packer, row, panels->occupied + slot * words);
    else occupy_all(packer);
    double length = panels->hashes ? scale_row(*packer, row, panels->hashes + slot)
                                   : scale_row(*packer, row, NULL);
    panels->lengths[slot] = float_above(length);
    panels->steps[slot] = panels->offsets[slot] = 0;
    if (panels->totals) panels->totals[slot] = 0;
    if (!has_squared_keys(packer->index->metric)) write_floats(packer, words_of(panels, slot));
    else if (length < SHORTEST_ROW) return;
    else if (panels->totals)
        write_integers(1, *packer, float_above(largest_coordinate(packer) / LARGEST_BYTE), panels,
                       slot);
    else write_integers(2, *packer, float_above(length / LARGEST_INTEGER), panels, slot);
}

/* A dense table never touches the room for its own lists, which then costs no memory. */
static void list_active_words(const Packer *packer, const Panels *panels, int64_t slot) {
    const int32_t *words = words_of(panels, slot);
    int32_t *list = packer->whole, count = 0;
    bool skips_zeros = has_squared_keys(packer->index->metric);
    for (int64_t w = 0; w < panels->width; w++, words += PANEL) {
        list[count] = w * PANEL;
        count += !skips_zeros | !!(words[0] | words[1] | words[2] | words[3]);
    }
    int32_t *kept = panels->word_lists;
    if (count && list[count - 1] != kept[count - 1])
        kept = memcpy(kept + (slot / QUAD + 1) * panels->width, list, count * sizeof *list);
    panels->active[slot / QUAD] = (ActiveWords){kept, count};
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
