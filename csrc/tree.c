#include "tree.h"

typedef struct {
    Job *job;
    Arena *arena;
    const odd_table *table;
    Partition partition;
    Tree *tree;
    int64_t values_used;
} Builder;

/* Children that are not yet a node, and the levels of nodes below them. */
typedef struct {
    Node node;
    int height;
} Siblings;

/* Makes the siblings a node, which takes their place. It is stored once there is room for it. */
static void close_node(Tree *tree, Siblings *siblings) {
    Node *node = &siblings->node;
    if (tree->nodes) tree->nodes[tree->node_count] = *node;
    Child whole = {node->child[0].begin, 0, tree->node_count++, INT32_MAX, 0};
    for (int i = 0; i < node->children; i++) {
        whole.size += node->child[i].size;
        whole.first_row = MIN(whole.first_row, node->child[i].first_row);
    }
    node->child[0] = whole, node->children = 1, siblings->height++;
}

/* Packs the two-way splits over a range into as few levels of nodes as possible. */
static void gather(Builder *builder, Range range, Siblings *left) {
    Tree *tree = builder->tree;
    if (range.split < 0) {
        Child leaf = {range.begin, range_size(range), -1, tree->order[range.begin],
                      builder->values_used};
        builder->values_used += leaf_stride(&leaf) * builder->table->columns;
        left->node.child[0] = leaf, left->node.children = 1, left->height = 0;
        return;
    }
    Range halves[2];
    range_halves(&builder->partition, range, &halves[0], &halves[1]);
    Siblings right;
    gather(builder, halves[0], left);
    gather(builder, halves[1], &right);
    Siblings *low = left->height < right.height ? left : &right,
             *high = low == left ? &right : left;
    if (low->height < high->height && low->node.children > 1) close_node(tree, low);
    if (low->node.children + high->node.children > FANOUT) {
        if (low->node.children > 1) close_node(tree, low);
        close_node(tree, high);
    }
    memcpy(left->node.child + left->node.children, right.node.child,
           right.node.children * sizeof(Child));
    left->node.children += right.node.children;
    left->height = MAX(left->height, right.height);
}

/* Returns the root. */
static Child lay_out(Builder *builder) {
    builder->tree->node_count = builder->values_used = 0;
    Siblings all;
    gather(builder, builder->partition.whole, &all);
    close_node(builder->tree, &all);
    return all.node.child[0];
}

INLINE void widen(double *restrict bounds, const double *low, const double *high, int64_t d) {
    for (int64_t j = 0; j < d; j++) {
        bounds[j] = MIN(low[j], bounds[j]);
        bounds[d + j] = MAX(high[j], bounds[d + j]);
    }
}

static void clear_bounds(double *bounds, int64_t d) {
    for (int64_t j = 0; j < d; j++) bounds[j] = INFINITY, bounds[d + j] = -INFINITY;
}

/* Sorts a leaf's rows along a slanted line, so that copies and near rows follow each other. */
static void line_up(const odd_table *table, int32_t *rows, int size) {
    int32_t keys[BATCH] = {0}, places[BATCH] = {0}, unsorted[BATCH];
    const double *first = row_of(table, rows[0]);
    for (int i = 0; i < size; i++) {
        const double *row = row_of(table, unsorted[i] = rows[i]);
        double along = 0;
        for (int64_t j = 0; j < table->columns; j++) along += (row[j] - first[j]) * (j + M_PI);
        int32_t bits = bits_of(along) >> 32;
        keys[i] = ((bits < 0 ? bits ^ INT32_MAX : bits) & -BATCH) | i; /* all differ */
    }
    for (int i = 0; i < size; i++)
        for (int other = 0; other < BATCH; other++) places[other] += keys[i] < keys[other];
    for (int i = 0; i < size; i++) rows[places[i]] = unsorted[i];
}

static void bound_leaves(Worker *worker, void *context) {
    const Builder *builder = context;
    const Tree *tree = builder->tree;
    int64_t d = builder->table->columns;
    while (next_task(worker)) {
        const Node *node = &tree->nodes[worker->begin];
        for (int i = 0; i < node->children; i++) {
            const Child *leaf = &node->child[i];
            double *bounds = tree_bounds(tree, d, worker->begin, i);
            clear_bounds(bounds, d);
            for (int r = 0; leaf->node < 0 && r < leaf->size; r++) {
                const double *row = row_of(builder->table, tree->order[leaf->begin + r]);
                widen(bounds, row, row, d);
            }
            if (leaf->node < 0) line_up(builder->table, tree->order + leaf->begin, leaf->size);
        }
    }
}

/* Widens `bounds` to hold a node, after doing so for the nodes below. */
static void bound_node(const Tree *tree, int64_t d, int32_t number, double *bounds) {
    const Node *node = &tree->nodes[number];
    for (int i = 0; i < node->children; i++) {
        double *inner = tree_bounds(tree, d, number, i);
        if (node->child[i].node >= 0) bound_node(tree, d, node->child[i].node, inner);
        widen(bounds, inner, inner + d, d);
    }
}

/* False for a box that is tiny in the frame or far from its origin: float32 would blur its rows. */
static bool frame_suits(const Frame *frame, const double *bounds, int64_t d) {
    double extent = 0, offset = 0;
    for (int64_t j = 0; j < d; j++) {
        extent = MAX(extent, bounds[d + j] - bounds[j]);
        offset = MAX(offset, MAX(bounds[j] - frame->origin[j], frame->origin[j] - bounds[d + j]));
    }
    return extent == 0 || (extent * frame->scale > 0x1p-20 && offset * frame->scale < 0x1p30 &&
                           offset < 1024 * extent);
}

static void choose_frames(Builder *builder, const Child *child, const double *bounds,
                          const Frame *frame) {
    int64_t d = builder->table->columns;
    if (!frame || !frame_suits(frame, bounds, d))
        frame = frame_fit(builder->job, builder->arena, builder->table,
                          builder->tree->order + child->begin, child->size);
    Node *node = &builder->tree->nodes[child->node];
    node->frame = frame;
    for (int i = 0; i < node->children; i++)
        if (node->child[i].node >= 0)
            choose_frames(builder, &node->child[i], tree_bounds(builder->tree, d, child->node, i),
                          frame);
}

static void fill_leaf(const Builder *builder, Frame frame, const Child *leaf) {
    int64_t d = builder->table->columns, stride = leaf_stride(leaf);
    float *values = builder->tree->values + leaf->values;
    memset(values, 0, stride * d * sizeof *values);
    for (int r = 0; r < leaf->size; r++) {
        const double *row = row_of(builder->table, builder->tree->order[leaf->begin + r]);
        for (int64_t j = 0; j < d; j++)
            values[j * stride + r] = frame_coordinate(&frame, j, row[j]);
    }
}

static void fill_nodes(Worker *worker, void *context) {
    const Builder *builder = context;
    const Tree *tree = builder->tree;
    int64_t d = builder->table->columns;
    while (next_task(worker)) {
        const Node *node = &tree->nodes[worker->begin];
        float *boxes = tree->boxes + worker->begin * d * 2 * FANOUT;
        for (int64_t i = 0; i < d * 2 * FANOUT; i++) boxes[i] = INFINITY;
        for (int i = 0; i < node->children; i++) {
            const double *bounds = tree_bounds(tree, d, worker->begin, i);
            for (int64_t j = 0; j < d; j++)
                for (int side = 0; side < 2; side++)
                    boxes[(2 * j + side) * FANOUT + i] =
                        frame_coordinate(node->frame, j, bounds[side * d + j]);
            if (node->child[i].node < 0) fill_leaf(builder, *node->frame, &node->child[i]);
        }
    }
}

static void assemble(Builder *builder, Arena *scratch) {
    Job *job = builder->job;
    Tree *tree = builder->tree;
    int64_t n = builder->table->rows, d = builder->table->columns;
    *tree = (Tree){.order = builder->partition.order};
    lay_out(builder);
    int64_t nodes = tree->node_count, values = builder->values_used;
    tree->nodes = TAKE(builder->arena, job, Node, nodes);
    tree->bounds = TAKE(builder->arena, job, double, nodes * FANOUT * 2 * d);
    tree->boxes = TAKE(builder->arena, job, float, nodes * FANOUT * 2 * d);
    tree->values = TAKE(builder->arena, job, float, values + BATCH);
    double *bounds = TAKE(scratch, job, double, 2 * d);
    if (!job_ok(job)) return;
    memset(tree->values + values, 0, BATCH * sizeof(float));
    Child root = lay_out(builder);

    double node_cycles = (double)n / nodes * (10 + 2 * d);
    job_run(job, nodes, 1, node_cycles, bound_leaves, builder);
    if (!job_ok(job)) return;
    clear_bounds(bounds, d);
    bound_node(tree, d, root.node, bounds);
    choose_frames(builder, &root, bounds, NULL);
    job_run(job, nodes, 1, 2 * node_cycles, fill_nodes, builder);
}

Tree *tree_build(Job *job, const odd_table *table, Arena *arena) {
    Arena scratch = {0};
    Builder builder = {
        job, arena, table, split_rows(job, table, arena, &scratch), TAKE(arena, job, Tree, 1), 0};
    if (job_ok(job)) assemble(&builder, &scratch);
    arena_free(&scratch);
    return builder.tree;
}
