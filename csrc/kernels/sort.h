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

INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* 1 if a comes before b, else 0, for scalars or vectors: the borrow of a two-word subtraction. */
#define PRECEDES(a_bits, a_row, b_bits, b_row)                                                     \
    (((a_bits) - (b_bits) - (((a_row) - (b_row)) >> 63)) >> 63)

/* Each neighbour's place is the number that precede it. */
INLINE void rank_in(int vectors, Neighbors from, int64_t count, Neighbors to) {
    vu bits[4], rows[4], ranks[4] = {0};
    UNROLL for (int v = 0; v < vectors; v++) {
        bits[v] = vu_load(from.distances + v * DOUBLE_LANES);
        rows[v] = vu_load(from.rows + v * DOUBLE_LANES);
    }
    for (int64_t i = 0; i < count; i++) {
        vu other = vu_all(bits_of(from.distances[i])), row = vu_all(from.rows[i]);
        UNROLL for (int v = 0; v < vectors; v++)
            ranks[v] += PRECEDES(other, row, bits[v], rows[v]);
    }
    double distance[RANKED_AT_ONCE]; /* copies, as `to` may be `from` */
    int64_t row[RANKED_AT_ONCE], rank[RANKED_AT_ONCE];
    UNROLL for (int v = 0; v < vectors; v++) {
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

/* Moves those before a pivot to the front of `to`, the rest to its back. Returns their number. */
static int64_t partition(Neighbors from, int64_t count, Neighbors to) {
    int64_t pivot = middle_of_three(from, sample_position(0, 3, count),
                                    sample_position(1, 3, count), sample_position(2, 3, count));
    uint64_t pivot_bits = bits_of(from.distances[pivot]), pivot_row = from.rows[pivot];
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        double distance = from.distances[i];
        int64_t row = from.rows[i], back = count - 1 - i + front;
        to.distances[front] = to.distances[back] = distance;
        to.rows[front] = to.rows[back] = row;
        front += PRECEDES(bits_of(distance), (uint64_t)row, pivot_bits, pivot_row);
    }
    return MAX(front, 1); /* progress even if the caller's table changes under us */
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
        sort_into(from, spare, front, front, to);
        from = neighbors_from(from, front), spare = neighbors_from(spare, front);
        to = neighbors_from(to, front), count -= front, wanted -= front;
    }
    if (count > 3 * DOUBLE_LANES) rank_in(4, from, count, to);
    else if (count > 2 * DOUBLE_LANES) rank_in(3, from, count, to);
    else rank_in(2, from, count, to);
}
