/* The least few keys offered so far, in order. A shortlist ends the same in whatever order, and
 * however often, its rows are offered, so threads cannot change a result. */

/* A key above a row's number, so that entries compare as integers. */
typedef int64_t Entry;

#define NO_ENTRY ((Entry)0x7f7fffff << 32 | UINT32_MAX) /* FLT_MAX, and row -1 */

INLINE Entry entry_for(float key, int32_t row) {
    int32_t bits;
    memcpy(&bits, &key, sizeof bits);
    return (Entry)MAX(bits, 0) << 32 | row;
}

INLINE int32_t entry_row(Entry entry) { return (int32_t)entry; }

INLINE void shortlist_clear(Entry *list, int64_t length) {
    for (int64_t i = 0; i < length; i++) list[i] = NO_ENTRY;
}

/* No key above this can enter. */
INLINE float shortlist_limit(const Entry *list, int64_t length) {
    return float_from(list[length - 1] >> 32);
}

INLINE void shortlist_offer(Entry *list, int64_t length, Entry entry) {
    if (entry >= list[length - 1]) return;
    int64_t place = 0;
    for (int64_t i = 0; i < length; i++) place += list[i] < entry;
    if (list[place] == entry) return;
    memmove(list + place + 1, list + place, (length - 1 - place) * sizeof *list);
    list[place] = entry;
}

INLINE void shortlist_merge(Entry *list, const Entry *other, int64_t length) {
    for (int64_t i = 0; i < length; i++) shortlist_offer(list, length, other[i]);
}

/* Offers a strip of padded keys. Their rows are listed, or else counted from `first`. */
static void shortlist_offer_strip(Entry *list, int64_t length, const float *keys, int64_t count,
                                  const int32_t *rows, int64_t first) {
    Hits hits[STRIP / BATCH];
    float limit = shortlist_limit(list, length), least[STRIP];
    count = round_up(count, BATCH);
    if (limit == FLT_MAX) limit = key_above_kth(keys, count, length, least);
    for (int i = 0, found = sift(keys, count, limit, NULL, hits); i < found;) {
        int64_t at = take_hit(hits, &i);
        shortlist_offer(list, length, entry_for(keys[at], rows ? rows[first + at] : first + at));
    }
}
