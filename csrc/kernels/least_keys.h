/* The least keys of several queries, a query in each lane, kept in order by sorting networks.
 * Keys are not negative, so their bits order them as integers. */

enum { MERGED_AT_ONCE = 8 };

INLINE void order_pair(vi *low, vi *high) {
    vi least = vi_min(*low, *high);
    *high = vi_max(*low, *high), *low = least;
}

INLINE void order_at_gap(vi *keys, int gap) {
    UNROLLED_FOR (int i = 0; i < MERGED_AT_ONCE; i++)
        if (!(i & gap)) order_pair(keys + i, keys + i + gap);
}

/* Sorts keys that rise and then fall, or fall and then rise. */
INLINE void sort_bitonic(vi *keys) {
    order_at_gap(keys, 4), order_at_gap(keys, 2), order_at_gap(keys, 1);
}

INLINE void sort_any(vi *keys) {
    static const int last_pairs[][2] = {{2, 4}, {3, 5}, {1, 4}, {3, 6}, {1, 2}, {3, 4}, {5, 6}};
    sort_bitonic(keys);
    UNROLLED_FOR (int i = 0; i < 7; i++)
        order_pair(keys + last_pairs[i][0], keys + last_pairs[i][1]);
}

/* Merges MERGED_AT_ONCE vectors of keys into `least`, whose length is a multiple of that.
 *
 * Pairing one rising run with another in reverse parts them into a lower and an upper half: 1 4 6 7
 * against 8 5 3 2 gives 1 4 3 2 and 8 5 6 7. The lower half moves on to the run before. */
INLINE void merge_keys(vi *least, int64_t length, const vi *keys) {
    vi low[MERGED_AT_ONCE], high[MERGED_AT_ONCE], *run = least + length - MERGED_AT_ONCE;
    UNROLLED_FOR (int i = 0; i < MERGED_AT_ONCE; i++) low[i] = keys[i];
    sort_any(low);
    UNROLLED_FOR (int i = 0; i < MERGED_AT_ONCE; i++)
        low[i] = vi_min(low[i], run[MERGED_AT_ONCE - 1 - i]);
    for (sort_bitonic(low); run > least; run -= MERGED_AT_ONCE) {
        UNROLLED_FOR (int i = 0; i < MERGED_AT_ONCE; i++)
            high[i] = run[-1 - i], order_pair(low + i, high + i);
        sort_bitonic(high);
        UNROLLED_FOR (int i = 0; i < MERGED_AT_ONCE; i++) run[i] = high[i];
        sort_bitonic(low);
    }
    UNROLLED_FOR (int i = 0; i < MERGED_AT_ONCE; i++) run[i] = low[i];
}
