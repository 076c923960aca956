/* Answers queries from the tree, visiting the nearest boxes first. */

enum { NODE_VECTORS = FANOUT / LANES, KEYS_BETWEEN_POLLS = 1 << 16 };

typedef struct {
    Collector collector;
    const Tree *tree;
    const odd_balls *balls;
    int64_t columns;
    const Frame *frame; /* the frame that `query` is in */
    float *query;
    double *corners; /* the nearest point of each of a node's boxes */
    int64_t keys;
} Walk;

static void enter_frame(Walk *walk, const Frame *frame) {
    Collector *c = &walk->collector;
    if (c->waiting.count) collector_settle(c); /* keys of two frames do not compare */
    int metric = c->ruler.metric;
    double length = 0;
    for (int64_t j = 0; j < walk->columns; j++) {
        double value = frame_coordinate(frame, j, c->ruler.query[j]);
        walk->query[j] = value;
        length += has_squared_keys(metric) ? value * value : fabs(value);
    }
    walk->frame = frame;
    length = has_squared_keys(metric) ? sqrt(length) : length;
    collector_set_gauge(c, float_gauge(metric, walk->columns, frame->scale, length));
}

/* The largest keys that matter: the query's limit, or one for each ball. */
INLINE vf limits_at(int metric, const Walk *walk, const float *stretched_radii, int64_t at) {
    if (!stretched_radii) return vf_all(walk->collector.limit);
    vf bound =
        (vf_load(stretched_radii + at) + (float)walk->collector.gauge.slack) * (1 + 0x1p-21f);
    return metric == ODD_EUCLIDEAN ? bound * bound : bound;
}

INLINE void scan_leaf(int metric, Walk *walk, const Child *leaf) {
    const float *values = walk->tree->values + leaf->values;
    int64_t stride = leaf_stride(leaf);
    vf keys[BATCH_VECTORS] = {0};
    for (int64_t j = 0; j < walk->columns; j++, values += stride) UNROLL
        for (int v = 0; v < BATCH_VECTORS; v++)
            keys[v] = add_gap(metric, keys[v], walk->query[j] - vf_load(values + v * LANES));

    const float *radii = walk->balls ? walk->balls->row_limits : NULL;
    uint64_t bits = 0;
    UNROLL for (int v = 0; v < BATCH_VECTORS; v++)
        bits |=
            (uint64_t)vf_at_most(keys[v], limits_at(metric, walk, radii, leaf->begin + v * LANES))
            << v * LANES;
    bits &= low_bits(leaf->size);
    walk->keys += BATCH;
    if (!bits) return;
    vi rows[BATCH_VECTORS];
    UNROLL for (int v = 0; v < BATCH_VECTORS; v++)
        rows[v] = vi_load(walk->tree->order + leaf->begin + v * LANES);
    collector_add(&walk->collector, keys, rows, bits);
}

/* Stores the keys of a node's boxes, and returns a bit for each child that is in reach. */
INLINE uint32_t reach_children(int metric, Walk *walk, int64_t number, float *out) {
    const float *box = walk->tree->boxes + number * walk->columns * 2 * FANOUT;
    vf keys[NODE_VECTORS] = {0};
    for (int64_t j = 0; j < walk->columns; j++, box += 2 * FANOUT) UNROLL
        for (int v = 0; v < NODE_VECTORS; v++) {
            vf query = vf_all(walk->query[j]);
            vf nearest =
                vf_min(vf_max(query, vf_load(box + v * LANES)), vf_load(box + FANOUT + v * LANES));
            keys[v] = add_gap(metric, keys[v], query - nearest);
        }
    const float *radii = walk->balls ? walk->balls->child_limits : NULL;
    uint32_t bits = 0;
    UNROLL for (int v = 0; v < NODE_VECTORS; v++) {
        bits |= vf_at_most(keys[v], limits_at(metric, walk, radii, number * FANOUT + v * LANES))
                << v * LANES;
        vf_store(out + v * LANES, keys[v]);
    }
    walk->keys += BATCH;
    return bits & low_bits(walk->tree->nodes[number].children);
}

/* The children in reach, nearest first, a hexadecimal digit each. */
INLINE uint64_t order_children(const float *keys, uint32_t bits) {
    if (!(bits & (bits - 1))) return __builtin_ctz(bits | 1 << FANOUT);
    vi tagged[NODE_VECTORS], ranks[NODE_VECTORS] = {0};
    int32_t tag[FANOUT], rank[FANOUT];
    UNROLL for (int v = 0; v < NODE_VECTORS; v++) {
        tagged[v] = (vi_load(keys + v * LANES) & -FANOUT) | vi_counting(v * LANES);
        vi_store(tag + v * LANES, tagged[v]);
    }
    for (uint32_t left = bits; left; left &= left - 1) UNROLL
        for (int v = 0; v < NODE_VECTORS; v++)
            ranks[v] -= (tag[__builtin_ctz(left)] - tagged[v]) >> 31;
    UNROLL for (int v = 0; v < NODE_VECTORS; v++)
        vi_store(rank + v * LANES, ranks[v]);
    uint64_t order = 0;
    for (; bits; bits &= bits - 1)
        order |= (uint64_t)__builtin_ctz(bits) << 4 * rank[__builtin_ctz(bits)];
    return order;
}

static void visit(Walk *walk, int64_t number);

INLINE void visit_child(int metric, Walk *walk, const Node *node, const Child *child) {
    if (child->node >= 0) {
        visit(walk, child->node);
        return;
    }
    if (walk->frame != node->frame) enter_frame(walk, node->frame);
    scan_leaf(metric, walk, child);
}

/* Goes by float64 distances, for where keys are too coarse or rows tie. No row in a box is nearer
 * than its nearest point, even after rounding, because every step of a distance is monotone. */
static void visit_exactly(Walk *walk, int64_t number, uint32_t bits) {
    Collector *c = &walk->collector;
    const Node *node = &walk->tree->nodes[number];
    int64_t d = walk->columns, count = 0;
    int32_t children[FANOUT] = {0}, corners[FANOUT] = {0};
    for (; bits; bits &= bits - 1, count++) {
        children[count] = __builtin_ctz(bits), corners[count] = count;
        const double *low = tree_bounds(walk->tree, d, number, children[count]), *high = low + d;
        for (int64_t j = 0; j < d; j++)
            walk->corners[count * d + j] = MIN(MAX(c->ruler.query[j], low[j]), high[j]);
    }
    double distances[FANOUT + RANKED_AT_ONCE], spare_distances[FANOUT + RANKED_AT_ONCE];
    int64_t tags[FANOUT + RANKED_AT_ONCE], spare_tags[FANOUT + RANKED_AT_ONCE];
    Ruler ruler = {
        .metric = c->ruler.metric, .table = {walk->corners, count, d}, .query = c->ruler.query};
    measure(&ruler, corners, count, distances);
    c->measured += 2 * count;
    for (int i = 0; i < count; i++)
        tags[i] = (int64_t)node->child[children[i]].first_row * FANOUT + children[i];
    Neighbors boxes = {distances, tags};
    sort_into(boxes, (Neighbors){spare_distances, spare_tags}, count, count, boxes);
    for (int i = 0; i < count && collector_wants(c, distances[i], tags[i] / FANOUT); i++)
        FOR_METRIC(c->ruler.metric,
                   visit_child(constant, walk, node, &node->child[tags[i] % FANOUT]));
}

INLINE void visit_as(int metric, Walk *walk, int64_t number) {
    Collector *c = &walk->collector;
    const Node *node = &walk->tree->nodes[number];
    if (walk->frame != node->frame) enter_frame(walk, node->frame);
    float keys[FANOUT];
    uint32_t bits = reach_children(metric, walk, number, keys);
    for (uint64_t order = order_children(keys, bits); bits; order /= FANOUT) {
        if (c->is_crowded && !walk->balls) {
            visit_exactly(walk, number, bits);
            return;
        }
        int i = order % FANOUT;
        bits ^= 1u << i;
        if (walk->frame != node->frame) enter_frame(walk, node->frame);
        if (keys[i] <= c->limit) visit_child(metric, walk, node, &node->child[i]);
    }
}

static void visit(Walk *walk, int64_t number) {
    FOR_METRIC(walk->collector.ruler.metric, visit_as(constant, walk, number));
}

static void answer(Walk *walk, int64_t query) {
    collector_start(&walk->collector, query);
    walk->frame = NULL;
    visit(walk, walk->tree->node_count - 1);
    collector_finish(&walk->collector);
}

/* Queries come in the tree's order, which scatters their rows and their answers in memory. */
INLINE void prefetch_query(const Search *search, int64_t query) {
    __builtin_prefetch(row_of(&search->queries, query));
    int64_t k = search->k - search->drops_self;
    for (int64_t i = 0; k && i < MIN(k + 7, BATCH); i += 8) {
        __builtin_prefetch(search->distances + query * k + MIN(i, k - 1), 1);
        __builtin_prefetch(search->indices + query * k + MIN(i, k - 1), 1);
    }
}

static void walk_tree(Worker *worker, void *context) {
    Search *search = context;
    int64_t d = search->queries.columns, next_poll = 0;
    Walk walk = {.tree = search->index->tree,
                 .balls = search->balls,
                 .columns = d,
                 .query = TAKE(&worker->scratch, worker->job, float, d),
                 .corners = TAKE(&worker->scratch, worker->job, double, FANOUT *d)};
    Collector *c = &walk.collector;
    collector_open(c, worker, search);
    EdgeWriter writer = {0};
    while (next_task(worker))
        for (int64_t at = worker->begin; at < worker->end; at++) {
            int64_t query = search_query(search, at);
            prefetch_query(search, search_query(search, MIN(at + 1, worker->end - 1)));
            bool repeats = at > worker->begin && !search->radii &&
                           same_row(c->ruler.query, row_of(&search->queries, query), d);
            if (!repeats) answer(&walk, query);
            collector_deliver(c, query, &writer);
            if (walk.keys < next_poll) continue;
            next_poll = walk.keys + KEYS_BETWEEN_POLLS;
            if (!keep_going(worker)) break;
        }
    search->keys += walk.keys;
    if (search->edges) edges_close(worker->job, search->edges, &writer);
}
