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
            if (j + SUMS <= d) add_columns(ODD_MANHATTAN, gaps, row + j, origin + j, SUMS, 1);
            else add_columns(ODD_MANHATTAN, gaps, row + j, origin + j, d - j, 1);
            UNROLLED_FOR (int part = 1; part < PARTS; part++) gaps[0] += gaps[part];
            bool differs = vd_at_most(gaps[0], (vd){0}) != low_bits(DOUBLE_LANES);
            bits |= (uint64_t)differs << (j - first) / SUMS;
        }
        *occupied++ = bits;
        for (; bits; bits &= bits - 1)
            packer->starts[groups++] = first + __builtin_ctzll(bits) * SUMS;
    }
    packer->groups = groups;
}

INLINE void occupy_all(Packer *packer) {
    int64_t groups = pieces(packer->index->table.columns, SUMS);
    for (; packer->groups < groups; packer->groups++)
        packer->starts[packer->groups] = packer->groups * SUMS;
}

/* Moves `count` columns, a group at most, into the frame, and adds them to the sums and the hash.
 */
INLINE void scale_group(bool squared, Frame frame, const double *row, int64_t first, int64_t count,
                        double *out, vd *sums, vu *mixed) {
    UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        int64_t lane = MIN(part * DOUBLE_LANES, count), j = first + lane;
        vd value = load_up_to(row + j, count - lane);
        vd scaled = UNCLAMPED(value, load_up_to(frame.origin + j, count - lane), frame.scale);
        scaled = vd_max(vd_min(scaled, vd_all(FARTHEST)), vd_all(-FARTHEST));
        vd_store(out + part * DOUBLE_LANES, scaled);
        sums[part] += squared ? scaled * scaled : vd_abs(scaled);
        mixed[part] = (mixed[part] << 7 | mixed[part] >> 57) + (vu)(value + 0.0) + (uint64_t)j;
    }
}

/* Moves the occupied groups into the frame, hashes them, and returns the row's length. */
INLINE double scale_row(bool squared, Packer packer, const double *row, uint64_t *hash) {
    const Frame frame = *packer.index->scan->frame;
    int64_t d = packer.index->table.columns;
    vd sums[PARTS] = {0};
    vu parts[PARTS] = {0}, mixed = {0};
    for (int64_t group = 0; group < packer.groups; group++) {
        int64_t j = packer.starts[group];
        double *out = packer.scaled + group * SUMS;
        if (j + SUMS <= d) scale_group(squared, frame, row, j, SUMS, out, sums, parts);
        else scale_group(squared, frame, row, j, d - j, out, sums, parts);
    }
    double length = 0;
    UNROLLED_FOR (int part = 0; part < PARTS; part++)
        length += vd_sum(sums[part]), mixed = (mixed << 3 | mixed >> 61) + parts[part];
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
    vd most[PARTS] = {0};
    for (int64_t j = 0; j < packer->groups * SUMS; j += SUMS)
        UNROLLED_FOR (int part = 0; part < PARTS; part++)
            most[part] =
                vd_max(vd_abs(vd_load(packer->scaled + j + part * DOUBLE_LANES)), most[part]);
    UNROLLED_FOR (int part = 1; part < PARTS; part++) most[0] = vd_max(most[0], most[part]);
    return vd_most(most[0]);
}

/* Rounds the row to whole steps, as integers of so many bytes. */
INLINE void write_integers(int bytes, Packer packer, float step, const Panels *panels,
                           int64_t slot) {
    int32_t *words = words_of(panels, slot), *restrict whole = packer.whole;
    int64_t width = panels->width, count = packer.groups * SUMS;
    double per_step = 1.0 / step;
    for (int64_t j = 0; j < count; j += DOUBLE_LANES) {
        typedef int32_t narrowed __attribute__((vector_size(4 * DOUBLE_LANES)));
        vd rounded = vd_load(packer.scaled + j) * per_step + ROUNDER - ROUNDER;
        narrowed integers = __builtin_convertvector(rounded, narrowed);
        memcpy(whole + j, &integers, sizeof integers);
    }
    int8_t *restrict narrow = (int8_t *)packer.scaled;
    int32_t squares = 0, total = 0, negative = 0;
    for (int64_t j = 0; j < count; j++) {
        squares += whole[j] * whole[j], total += whole[j], negative += MIN(whole[j], 0);
        if (bytes == 1) narrow[j] = whole[j];
        else ((int16_t *)narrow)[j] = whole[j];
    }
    for (int64_t group = 0; group < packer.groups; group++) {
        int64_t word = (uint32_t)packer.starts[group] / 4 * bytes, size = SUMS / 4 * bytes;
        const int32_t *from = (const int32_t *)narrow + group * size;
        if (word + size <= width)
            UNROLLED_FOR (int i = 0; i < size; i++) words[(word + i) * PANEL] = from[i];
        else
            for (int i = 0; word + i < width; i++) words[(word + i) * PANEL] = from[i];
    }
    panels->steps[slot] = step;
    panels->offsets[slot] = (double)step * step * squares;
    if (bytes == 1) panels->totals[slot] = total, panels->negatives[slot] = negative;
}

/* Each row has its own step, so an outlier costs the others no precision. A row's 16-bit integers
 * have a length of about LARGEST_INTEGER, so no dot product overflows. Its words must be zero so
 * far. */
static void pack_row(Packer *packer, const double *row, const Panels *panels, int64_t slot) {
    int64_t words = occupied_words(packer->index->table.columns);
    if (panels->occupied) find_occupied(packer, row, panels->occupied + slot * words);
    else occupy_all(packer);
    uint64_t *hash = panels->hashes ? panels->hashes + slot : NULL;
    double length = !has_squared_keys(packer->index->metric) ? scale_row(false, *packer, row, hash)
                    : hash                                   ? scale_row(true, *packer, row, hash)
                                                             : scale_row(true, *packer, row, NULL);
    panels->lengths[slot] = float_above(length);
    panels->steps[slot] = panels->offsets[slot] = 0;
    if (panels->totals) panels->totals[slot] = panels->negatives[slot] = 0;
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
    for (int64_t first = 0; first < panels->width; first += 64) {
        uint64_t bits = 0, both[2];
        for (int64_t w = MIN(64, panels->width - first); w--;) {
            memcpy(both, words + (first + w) * PANEL, sizeof both);
            bits = 2 * bits + (!skips_zeros | !!(both[0] | both[1]));
        }
        for (; bits; bits &= bits - 1) list[count++] = (first + __builtin_ctzll(bits)) * PANEL;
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
