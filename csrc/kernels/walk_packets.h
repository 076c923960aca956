/* Walks the tree once for a packet of the indexed rows that lie close together, one in each lane.
 *
 * The queries share the visits, and sorting networks find all their k-th keys with no branch. Rows
 * that any of them wants wait in one list. Nothing here needs to be proven: an answer counts only
 * once the collector has confirmed the limit that it was found with. */

enum { PACKET_K = 64, PACKET_ROWS = 1024, PACKET_ROOM = PACKET_ROWS + 2 * BATCH };

typedef struct {
    Walk *walk;
    const Frame *frame;
    int size, next; /* its queries, and the first that is not answered */
    Gauge gauges[LANES];
    float *queries;     /* by lane and column */
    vf *columns;        /* the same, by column */
    vf limits, margins; /* a limit is a little above the k-th key, to allow for the keys' error */
    vi *least;          /* in order */
    vf *keys;
    int32_t *rows;
    int32_t *wanted_by; /* a bit for each lane */
    int64_t count, merged;
    bool failed; /* it met another frame, or too many ties */
} Packet;

static Packet packet_open(Walk *walk) {
    Worker *worker = walk->collector.worker;
    const Search *search = walk->collector.search;
    Arena *scratch = &worker->scratch;
    if (!search->drops_self || search->k > PACKET_K) return (Packet){0};
    return (Packet){.walk = walk,
                    .frame = walk->tree->nodes[walk->tree->node_count - 1].frame,
                    .queries = TAKE(scratch, worker->job, float, LANES * walk->columns),
                    .columns = TAKE(scratch, worker->job, vf, walk->columns),
                    .least = TAKE(scratch, worker->job, vi, PACKET_K),
                    .keys = TAKE(scratch, worker->job, vf, PACKET_ROOM),
                    .rows = TAKE(scratch, worker->job, int32_t, PACKET_ROOM),
                    .wanted_by = TAKE(scratch, worker->job, int32_t, PACKET_ROOM)};
}

static void merge_waiting(Packet *packet) {
    int64_t k = packet->walk->collector.search->k;
    for (; packet->merged + MERGED_AT_ONCE <= packet->count; packet->merged += MERGED_AT_ONCE)
        merge_keys(packet->least, round_up(k, MERGED_AT_ONCE), (vi *)packet->keys + packet->merged);
    packet->limits = (vf)packet->least[k - 1] * (1 + 0x1p-9f) + packet->margins;
}

/* Only the queries in `lanes` reach the leaf. */
INLINE void scan_leaf_together(int metric, Packet *packet, const Child *leaf, uint32_t lanes) {
    Walk *walk = packet->walk;
    int64_t d = walk->columns, stride = leaf_stride(leaf), count = packet->count;
    vi wanted[BATCH_VECTORS] = {0};
    for (; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        vf keys[BATCH_VECTORS];
        key_leaf(metric, walk, leaf, packet->queries + lane * d, keys);
        UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++)
            wanted[v] |= keys[v] <= packet->limits[lane];
    }
    uint64_t bits = 0;
    UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++)
        bits |= (uint64_t)vf_at_most((vf)wanted[v], (vf){0}) << v * LANES;
    if (!(bits = ~bits & low_bits(leaf->size))) return;
    packet->count += __builtin_popcountll(bits);
    for (; bits; count += QUAD) {
        const float *values[QUAD];
        vf keys[QUAD] = {0};
        UNROLLED_FOR (int i = 0; i < QUAD; i++, bits &= bits - 1) {
            int row = __builtin_ctzll(bits | 1ULL << 63);
            values[i] = walk->tree->values + leaf->values + row;
            packet->rows[count + i] = walk->tree->order[leaf->begin + row];
        }
        for (int64_t j = 0; j < d; j++)
            UNROLLED_FOR (int i = 0; i < QUAD; i++)
                keys[i] = add_gap(metric, keys[i], packet->columns[j] - values[i][j * stride]);
        UNROLLED_FOR (int i = 0; i < QUAD; i++) packet->keys[count + i] = keys[i];
    }
    packet->failed = packet->count > PACKET_ROWS;
    merge_waiting(packet);
}

static void visit_together(Packet *packet, int64_t number, uint32_t lanes);

/* Visits a child with the queries that reach it. `boxes` has each query's keys of the node. */
INLINE void visit_child_together(int metric, Packet *packet, const Node *node, const Boxes *boxes,
                                 int next) {
    vi keys;
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
        keys[lane] = ((const int32_t *)&boxes[lane])[next];
    uint32_t lanes = vf_at_most((vf)(keys & -FANOUT), packet->limits);
    if (!lanes) return;
    const Child *child = &node->child[next];
    if (child->node >= 0) visit_together(packet, child->node, lanes);
    else scan_leaf_together(metric, packet, child, lanes);
}

/* Each box's least key among the queries that reach it, or NaN. */
INLINE Boxes least_in_reach(const Packet *packet, const Boxes *boxes) {
    Boxes least;
    UNROLLED_FOR (int v = 0; v < NODE_VECTORS; v++) {
        least.tags[v] = vi_all(INT32_MAX);
        UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
            vi tags = boxes[lane].tags[v], beyond = (vf)(tags & -FANOUT) > packet->limits[lane];
            least.tags[v] = vi_min(least.tags[v], tags | (beyond & INT32_MAX));
        }
    }
    return least;
}

INLINE void visit_together_as(int metric, Packet *packet, int64_t number, uint32_t lanes) {
    Walk *walk = packet->walk;
    const Node *node = &walk->tree->nodes[number];
    if ((packet->failed = node->frame != packet->frame)) return;
    Boxes boxes[LANES];
    UNROLLED_FOR (int v = 0; v < NODE_VECTORS; v++)
        UNROLLED_FOR (int lane = 0; lane < LANES; lane++) boxes[lane].tags[v] = vi_all(INT32_MAX);
    for (; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        boxes[lane] = key_boxes(metric, walk, number, packet->queries + lane * walk->columns);
    }
    uint32_t left = low_bits(node->children), bits = 0;
    if (packet->limits[0] == INFINITY) { /* as for one query */
        int nearest = nearest_box(least_in_reach(packet, boxes));
        visit_child_together(metric, packet, node, boxes, nearest);
        left ^= 1u << nearest;
    }
    Boxes least = least_in_reach(packet, boxes);
    UNROLLED_FOR (int v = 0; v < NODE_VECTORS; v++)
        bits |= vf_at_most((vf)least.tags[v], vf_all(FLT_MAX)) << v * LANES;
    if (!(bits &= left)) return;
    int32_t tags[FANOUT];
    memcpy(tags, &least, sizeof tags);
    for (uint64_t order = order_boxes(least, tags, bits); bits && !packet->failed;
         bits &= bits - 1, order /= FANOUT)
        visit_child_together(metric, packet, node, boxes, order % FANOUT);
}

static void visit_together(Packet *packet, int64_t number, uint32_t lanes) {
    FOR_METRIC(packet->walk->collector.ruler.metric,
               visit_together_as(constant, packet, number, lanes));
}

INLINE bool repeats_last_query(const Worker *worker, const Search *search, int64_t at) {
    return at > worker->begin && !search->radii &&
           same_row(row_of(&search->queries, search_query(search, at - 1)),
                    row_of(&search->queries, search_query(search, at)), search->queries.columns);
}

/* Takes the task's next queries from a position on, less the repeats. */
static void fill_packet(Packet *packet, int64_t at) {
    const Walk *walk = packet->walk;
    const Collector *c = &walk->collector;
    int64_t d = walk->columns, positions[LANES] = {0};
    packet->size = packet->next = packet->count = packet->merged = 0;
    for (; at < c->worker->end && packet->size < LANES; at++) {
        positions[packet->size] = at;
        packet->size += !repeats_last_query(c->worker, c->search, at);
    }
    for (int lane = 0; lane < LANES; lane++) {
        int64_t query = search_query(c->search, positions[MIN(lane, packet->size - 1)]);
        float *own = packet->queries + lane * d;
        packet->gauges[lane] =
            place_query(walk, packet->frame, row_of(&c->search->queries, query), own);
        packet->margins[lane] =
            gauge_limit(&packet->gauges[lane], 0) * (has_squared_keys(c->ruler.metric) ? 4096 : 4);
        for (int64_t j = 0; j < d; j++) packet->columns[j][lane] = own[j];
    }
    packet->limits = vf_all(INFINITY);
    for (int64_t i = 0; i < round_up(c->search->k, MERGED_AT_ONCE); i++)
        packet->least[i] = (vi)packet->limits;
}

/* Sets the last limits, and keeps the rows that are within any. */
static void close_packet(Packet *packet) {
    int64_t count = packet->count, kept = 0;
    UNROLLED_FOR (int i = 0; i < MERGED_AT_ONCE; i++) packet->keys[count + i] = vf_all(INFINITY);
    packet->count += MERGED_AT_ONCE - 1;
    merge_waiting(packet);
    vf limits = packet->limits;
    int32_t *rows = packet->rows, *wanted_by = packet->wanted_by;
    for (int64_t i = 0; i < count; i++) wanted_by[i] = vf_at_most(packet->keys[i], limits);
    vi_store(wanted_by + count, (vi){0});
    for (int64_t i = 0; i < count; i += LANES) {
        vi lanes = vi_load(wanted_by + i);
        uint32_t bits = vf_at_most((vf)(lanes == 0), (vf){0});
        vi_store(rows + kept, vi_select(vi_load(rows + i), bits));
        vi_store(wanted_by + kept, vi_select(lanes, bits));
        kept += __builtin_popcount(bits);
    }
    vi_store(wanted_by + kept, (vi){0});
    packet->count = kept;
    for (int64_t i = 0; i < kept; i++)
        __builtin_prefetch(row_of(&packet->walk->collector.ruler.table, rows[i]));
}

/* Leaves the answer of the query at a position in the collector, or returns false. */
static bool answer_in_packet(Packet *packet, int64_t at) {
    if (!packet->walk) return false;
    if (packet->next == packet->size) {
        fill_packet(packet, at);
        visit_together(packet, packet->walk->tree->node_count - 1, low_bits(packet->size));
        if (!packet->failed) close_packet(packet);
    }
    int lane = packet->next++;
    if (packet->failed) return false;
    Collector *c = &packet->walk->collector;
    collector_start(c, search_query(c->search, at));
    c->gauge = packet->gauges[lane], c->limit = FLT_MAX;
    int64_t count = 0;
    for (int64_t i = 0; i < packet->count && count < c->crowd + BATCH; i += LANES) {
        vi unwanted = (vi_load(packet->wanted_by + i) & 1 << lane) == 0;
        uint32_t bits = vf_at_most((vf)unwanted, (vf){0});
        vi_store(c->waiting.rows + count, vi_select(vi_load(packet->rows + i), bits));
        count += __builtin_popcount(bits);
    }
    if (count >= c->crowd + BATCH) return false;
    c->waiting.count = count;
    collector_settle(c);
    return collector_confirms(c, packet->limits[lane]);
}
