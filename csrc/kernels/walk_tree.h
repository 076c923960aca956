/* Answers queries from the tree, visiting the nearest boxes first. */

enum { NODE_VECTORS = FANOUT / LANES, WALKS_BETWEEN_POLLS = 1 << 16 };

typedef struct {
    Collector collector;
    const Tree *tree;
    const odd_balls *balls;
    int64_t columns;
    const Frame *frame; /* the frame that `query` is in */
    float *query;
    double *corner;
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

/* The keys of a node's boxes, rounded down to make room for the child's number in the low bits.
 * As integers they order the visits. A child that is out of reach gets INT32_MAX. */
INLINE void rank_children(int metric, Walk *walk, int64_t number, vi *ranks) {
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
    UNROLL for (int v = 0; v < NODE_VECTORS; v++) {
        vi child = vi_counting(v * LANES);
        vi wanted = (keys[v] <= limits_at(metric, walk, radii, number * FANOUT + v * LANES)) &
                    (child < walk->tree->nodes[number].children);
        ranks[v] = ((vi)keys[v] & -FANOUT) | child | (~wanted & INT32_MAX);
    }
    walk->keys += BATCH;
}

INLINE int32_t pop_nearest(vi *ranks) {
    vi least = ranks[0];
    UNROLL for (int v = 1; v < NODE_VECTORS; v++)
        least = vi_min(least, ranks[v]);
    int32_t nearest = vi_least(least);
    UNROLL for (int v = 0; v < NODE_VECTORS; v++)
        ranks[v] |= (ranks[v] == nearest) & INT32_MAX;
    return nearest;
}

/* The float64 test, for where keys are too coarse or rows tie. No row in a box is nearer than its
 * nearest point, even after rounding, because every step of a distance is monotone. */
static bool may_hold_answer(Walk *walk, int64_t number, int child) {
    Collector *c = &walk->collector;
    int64_t d = walk->columns;
    const double *low = tree_bounds(walk->tree, d, number, child), *high = low + d;
    for (int64_t j = 0; j < d; j++) walk->corner[j] = MIN(MAX(c->ruler.query[j], low[j]), high[j]);
    Ruler ruler = {
        .metric = c->ruler.metric, .table = {walk->corner, 1, d}, .query = c->ruler.query};
    double distance[DOUBLE_LANES];
    measure(&ruler, (int32_t[DOUBLE_LANES]){0}, 1, distance);
    c->measured += 4;
    return collector_wants(c, distance[0], walk->tree->nodes[number].child[child].first_row);
}

static void visit(Walk *walk, int64_t number);

INLINE void visit_as(int metric, Walk *walk, int64_t number) {
    Collector *c = &walk->collector;
    const Node *node = &walk->tree->nodes[number];
    if (walk->frame != node->frame) enter_frame(walk, node->frame);
    vi ranks[NODE_VECTORS];
    rank_children(metric, walk, number, ranks);
    for (;;) {
        int32_t rank = pop_nearest(ranks);
        if (!(float_from(rank & -FANOUT) <= c->limit)) return; /* INT32_MAX reads as NaN */
        const Child *child = &node->child[rank % FANOUT];
        if (c->measured && !walk->balls && !may_hold_answer(walk, number, rank % FANOUT)) continue;
        if (child->node < 0) {
            scan_leaf(metric, walk, child);
        } else {
            visit(walk, child->node);
            if (walk->frame != node->frame) enter_frame(walk, node->frame);
        }
    }
}

static void visit(Walk *walk, int64_t number) {
    FOR_METRIC(walk->collector.ruler.metric, visit_as(constant, walk, number));
}

static void answer(Walk *walk, int64_t query, double guess) {
    Collector *c = &walk->collector;
    collector_start(c, query);
    c->radius = MIN(c->radius, guess);
    walk->frame = NULL;
    visit(walk, 0);
    collector_finish(c);
}

static void walk_tree(Worker *worker, void *context) {
    Search *search = context;
    int64_t d = search->queries.columns, k = search->k;
    Walk walk = {.tree = search->index->tree,
                 .balls = search->balls,
                 .columns = d,
                 .query = TAKE(&worker->scratch, worker->job, float, d),
                 .corner = TAKE(&worker->scratch, worker->job, double, d)};
    Collector *c = &walk.collector;
    collector_open(c, worker, search);
    EdgeWriter writer = {0};
    int64_t next_poll = 0;
    while (next_task(worker))
        for (int64_t at = worker->begin; at < worker->end; at++) {
            int64_t query = search_query(search, at);
            bool repeats = at > worker->begin && !search->radii &&
                           same_row(c->ruler.query, row_of(&search->queries, query), d);
            if (!repeats) answer(&walk, query, INFINITY);
            collector_deliver(c, query, &writer);
            if (walk.keys < next_poll) continue;
            next_poll = walk.keys + WALKS_BETWEEN_POLLS;
            if (!keep_going(worker)) break;
        }
    (void)k;
    search->keys += walk.keys;
    if (search->edges) edges_close(worker->job, search->edges, &writer);
}
