/* Answers one query from the tree, visiting the nearest boxes first. */

enum { NODE_VECTORS = FANOUT / LANES };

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

/* Writes a query's coordinates in a frame, and returns the gauge of its keys there. */
INLINE Gauge place_query(const Walk *walk, const Frame *frame, const double *query, float *out) {
    int metric = walk->collector.ruler.metric;
    double length = 0;
    for (int64_t j = 0; j < walk->columns; j++) {
        double value = frame_coordinate(frame, j, query[j]);
        out[j] = value;
        length += has_squared_keys(metric) ? value * value : fabs(value);
    }
    length = has_squared_keys(metric) ? sqrt(length) : length;
    return float_gauge(metric, walk->columns, frame->scale, length);
}

static void enter_frame(Walk *walk, const Frame *frame) {
    Collector *c = &walk->collector;
    if (c->waiting.count) collector_settle(c); /* keys of two frames do not compare */
    walk->frame = frame;
    collector_set_gauge(c, place_query(walk, frame, c->ruler.query, walk->query));
}

/* The largest keys that matter: the query's limit, or one for each ball. */
INLINE vf limits_at(int metric, const Walk *walk, const float *stretched_radii, int64_t at) {
    if (!stretched_radii) return vf_all(walk->collector.limit);
    vf bound =
        (vf_load(stretched_radii + at) + (float)walk->collector.gauge.slack) * (1 + 0x1p-21f);
    return metric == ODD_EUCLIDEAN ? bound * bound : bound;
}

/* Takes a whole batch, as a branch on the size costs more. Keys past the leaf mean nothing. */
INLINE void key_leaf(int metric, Walk *walk, const Child *leaf, const float *query, vf *keys) {
    const float *values = walk->tree->values + leaf->values;
    int64_t stride = leaf_stride(leaf);
    UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++) keys[v] = (vf){0};
    for (int64_t j = 0; j < walk->columns; j++, values += stride)
        UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++)
            keys[v] = add_gap(metric, keys[v], query[j] - vf_load(values + v * LANES));
    walk->keys += BATCH;
}

INLINE void scan_leaf(int metric, Walk *walk, const Child *leaf) {
    UNROLLED_FOR (int i = 0; i < BATCH; i += 16)
        __builtin_prefetch(walk->tree->order + leaf->begin + i);
    vf keys[BATCH_VECTORS];
    key_leaf(metric, walk, leaf, walk->query, keys);
    const float *radii = walk->balls ? walk->balls->row_limits : NULL;
    uint64_t bits = 0;
    UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++)
        bits |=
            (uint64_t)vf_at_most(keys[v], limits_at(metric, walk, radii, leaf->begin + v * LANES))
            << v * LANES;
    bits &= low_bits(leaf->size);
    if (!bits) return;
    vi rows[BATCH_VECTORS];
    UNROLLED_FOR (int v = 0; v < BATCH_VECTORS; v++)
        rows[v] = vi_load(walk->tree->order + leaf->begin + v * LANES);
    collector_add(&walk->collector, keys, rows, bits);
}

/* The keys of a node's boxes, rounded down to make room for each child's number in the low bits.
 * As integers, they order the visits. */
typedef struct {
    vi tags[NODE_VECTORS];
} Boxes;

INLINE vf add_box_gap(int metric, vf key, float query, const float *low) {
    vf nearest = vf_min(vf_max(vf_all(query), vf_load(low)), vf_load(low + FANOUT));
    return add_gap(metric, key, query - nearest);
}

INLINE Boxes key_boxes(int metric, Walk *walk, int64_t number, const float *query) {
    int64_t d = walk->columns;
    Boxes boxes;
    UNROLLED_FOR (int v = 0; v < NODE_VECTORS; v++) {
        const float *box = walk->tree->boxes + number * d * 2 * FANOUT + v * LANES;
        vf even = {0}, odd = {0}; /* two chains hide each other's latency */
        int64_t j = 0;
        for (; j + 1 < d; j += 2, box += 4 * FANOUT) {
            even = add_box_gap(metric, even, query[j], box);
            odd = add_box_gap(metric, odd, query[j + 1], box + 2 * FANOUT);
        }
        if (j < d) even = add_box_gap(metric, even, query[j], box);
        vf keys = metric == ODD_CHEBYSHEV ? vf_max(even, odd) : even + odd;
        boxes.tags[v] = ((vi)keys & -FANOUT) | vi_counting(v * LANES);
    }
    walk->keys += BATCH;
    return boxes;
}

INLINE uint32_t boxes_in_reach(int metric, const Walk *walk, int64_t number, Boxes boxes) {
    const float *radii = walk->balls ? walk->balls->child_limits : NULL;
    uint32_t bits = 0;
    UNROLLED_FOR (int v = 0; v < NODE_VECTORS; v++)
        bits |= vf_at_most((vf)(boxes.tags[v] & -FANOUT),
                           limits_at(metric, walk, radii, number * FANOUT + v * LANES))
                << v * LANES;
    return bits;
}

/* Unused children have boxes at infinity, so they are never the nearest. */
INLINE int nearest_box(Boxes boxes) {
    UNROLLED_FOR (int v = 1; v < NODE_VECTORS; v++)
        boxes.tags[0] = vi_min(boxes.tags[0], boxes.tags[v]);
    return vi_least(boxes.tags[0]) & (FANOUT - 1);
}

/* Some of the children, nearest first, a hexadecimal digit each. */
INLINE uint64_t order_boxes(Boxes boxes, const int32_t *tags, uint32_t bits) {
    if (!(bits & (bits - 1))) return __builtin_ctz(bits);
    vi ranks[NODE_VECTORS] = {0};
    for (uint32_t left = bits; left; left &= left - 1)
        UNROLLED_FOR (int v = 0; v < NODE_VECTORS; v++)
            ranks[v] -= (tags[__builtin_ctz(left)] - boxes.tags[v]) >> 31;
    int32_t rank[FANOUT];
    memcpy(rank, ranks, sizeof rank);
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
    UNROLLED_FOR (size_t i = 64; i < sizeof *node; i += 64)
        __builtin_prefetch((const char *)node + i);
    Boxes boxes = key_boxes(metric, walk, number, walk->query);
    uint32_t bits = low_bits(node->children);

    /* Until some leaf has set a limit, every box is in reach: ordering them all would be a waste.
     */
    if (c->search->k && c->limit == FLT_MAX && !c->is_crowded) {
        int nearest = nearest_box(boxes);
        visit_child(metric, walk, node, &node->child[nearest]);
        bits ^= 1u << nearest;
        if (walk->frame != node->frame) enter_frame(walk, node->frame);
    }
    bits &= boxes_in_reach(metric, walk, number, boxes);
    if (!bits) return;
    int32_t tags[FANOUT];
    memcpy(tags, &boxes, sizeof tags);
    for (uint64_t order = order_boxes(boxes, tags, bits); bits; order /= FANOUT) {
        if (c->is_crowded && !walk->balls) {
            visit_exactly(walk, number, bits);
            return;
        }
        int next = order % FANOUT;
        if (walk->frame != node->frame) enter_frame(walk, node->frame);
        if (float_from(tags[next] & -FANOUT) > c->limit) return;
        visit_child(metric, walk, node, &node->child[next]);
        bits ^= 1u << next;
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
