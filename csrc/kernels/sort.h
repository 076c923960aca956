/* Sorts neighbours by distance and then by row number, without a branch on either. */

/* Distances are not negative, so their bits order them as integers. */
typedef struct {
    double *distances;
    int64_t *rows;
} Neighbors;

enum { RANKED_AT_ONCE = 4 * DOUBLE_LANES };

INLINE Neighbors neighbors_from(Neighbors list, int64_t first) {
    return (Neighbors){list.distances + first, list.rows + first};
}

/* 1 if a comes before b, else 0, for scalars or vectors: the borrow of a two-word subtraction. */
#define PRECEDES(a_bits, a_row, b_bits, b_row)                                                     \
    (((a_bits) - (b_bits) - (((a_row) - (b_row)) >> 63)) >> 63)

/* Each neighbour's place is the number that precede it. */
INLINE void rank_in(int vectors, Neighbors from, int64_t count, Neighbors to) {
    vu bits[4], rows[4], ranks[4] = {0};
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        bits[v] = vu_load(from.distances + v * DOUBLE_LANES);
        rows[v] = vu_load(from.rows + v * DOUBLE_LANES);
    }
    for (int64_t i = 0; i < count; i++) {
        vu other = vu_all(bits_of(from.distances[i])), row = vu_all(from.rows[i]);
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            ranks[v] += PRECEDES(other, row, bits[v], rows[v]);
    }
    double distance[RANKED_AT_ONCE]; /* copies, as `to` may be `from` */
    int64_t row[RANKED_AT_ONCE], rank[RANKED_AT_ONCE];
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        vu_store(distance + v * DOUBLE_LANES, bits[v]);
        vu_store(row + v * DOUBLE_LANES, rows[v]);
        vu_store(rank + v * DOUBLE_LANES, ranks[v]);
    }
    for (int64_t i = 0; i < count; i++)
        to.distances[rank[i]] = distance[i], to.rows[rank[i]] = row[i];
}

INLINE bool precedes(Neighbors list, int64_t a, int64_t b) {
    return PRECEDES(bits_of(list.distances[a]), (uint64_t)list.rows[a], bits_of(list.distances[b]),
                    (uint64_t)list.rows[b]);
}

INLINE int64_t middle_of_three(Neighbors list, int64_t a, int64_t b, int64_t c) {
    bool a_b = precedes(list, a, b), b_c = precedes(list, b, c), a_c = precedes(list, a, c);
    int64_t outer = a_b == a_c ? c : a;
    return a_b == b_c ? b : outer;
}

/* Writes a vector's chosen neighbours, given two equal bits for each, at a place in a list. */
INLINE void put_chosen(Neighbors list, int64_t place, vu bits, vu rows, uint32_t chosen) {
    vi_store(list.distances + place, vi_select((vi)bits, chosen));
    vi_store(list.rows + place, vi_select((vi)rows, chosen));
}

/* Moves the neighbours to `to`, those before a pivot first, and returns the number of those. */
static int64_t partition(Neighbors from, int64_t count, Neighbors to) {
    int64_t pivot = middle_of_three(from, count / 4, count / 2, count - count / 4);
    uint64_t pivot_bits = bits_of(from.distances[pivot]), pivot_row = from.rows[pivot];
    int64_t front = 0, i = 0; /* the rest gather at the start of `from` */
    for (; i + DOUBLE_LANES <= count; i += DOUBLE_LANES) {
        vu bits = vu_load(from.distances + i), rows = vu_load(from.rows + i);
        vu zero_or_nan = PRECEDES(bits, rows, pivot_bits, pivot_row) - 1;
        uint32_t before = vf_at_most((vf)zero_or_nan, (vf){0});
        put_chosen(to, front, bits, rows, before);
        put_chosen(from, i - front, bits, rows, before ^ low_bits(LANES));
        front += __builtin_popcount(before) / 2;
    }
    for (; i < count; i++) {
        double distance = from.distances[i];
        int64_t row = from.rows[i];
        to.distances[front] = from.distances[i - front] = distance;
        to.rows[front] = from.rows[i - front] = row;
        front += PRECEDES(bits_of(distance), (uint64_t)row, pivot_bits, pivot_row);
    }
    memcpy(to.distances + front, from.distances, (count - front) * sizeof *to.distances);
    memcpy(to.rows + front, from.rows, (count - front) * sizeof *to.rows);
    return front;
}

/* Leaves the first `wanted` in order in `to`, which is `from` or `spare`. */
static void sort_into(Neighbors from, Neighbors spare, int64_t count, int64_t wanted,
                      Neighbors to) {
    while (count > RANKED_AT_ONCE) {
        int64_t front = partition(from, count, spare);
        Neighbors parted = spare;
        spare = from, from = parted;
        if (wanted <= front) {
            count = front;
            continue;
        }
        /* Recursing into the smaller side keeps the stack shallow. */
        Neighbors rest = neighbors_from(from, front), rest_spare = neighbors_from(spare, front);
        if (2 * front > count) {
            sort_into(rest, rest_spare, count - front, wanted - front, neighbors_from(to, front));
            count = wanted = front;
        } else {
            sort_into(from, spare, front, front, to);
            from = rest, spare = rest_spare, to = neighbors_from(to, front);
            count -= front, wanted -= front;
        }
    }
    if (count > 3 * DOUBLE_LANES) rank_in(4, from, count, to);
    else if (count > 2 * DOUBLE_LANES) rank_in(3, from, count, to);
    else rank_in(2, from, count, to);
}
