#include "tree.h"

/* A frame starts with its rows within 2^FRAME_EXPONENT, and gives way to a new one at a node that
 * is tiny in it or far from its origin, where float32 could no longer tell rows apart. */
enum { FRAME_EXPONENT = 20, FARTHEST_IN_EXTENTS = 1024 };
#define SMALLEST_EXTENT 0x1p-20

enum { USUAL_FANOUT = 10 };

typedef struct {
    Job *job;
    Arena *arena;
    const odd_table *table;
    Partition partition;
    Tree *tree;
    int64_t values_used;
} Builder;

/* Opens the largest part until the parts are small enough to give well-filled nodes below. */
static int open_range(const Partition *partition, Range range, Range *part) {
    int64_t small = BATCH;
    while (small * USUAL_FANOUT < range_size(range)) small *= USUAL_FANOUT;
    part[0] = range;
    int count = 1;
    for (; count < FANOUT; count++) {
        int largest = 0;
        for (int i = 1; i < count; i++)
            if (range_size(part[i]) > range_size(part[largest])) largest = i;
        if (range_size(part[largest]) <= small) break;
        memmove(part + largest + 1, part + largest, (count - largest) * sizeof *part);
        range_halves(partition, part[largest], part + largest, part + largest + 1);
    }
    return count;
}

/* Numbers the nodes over a range, and writes them too once there is room for them. */
static int32_t lay_out(Builder *builder, Range range) {
    Tree *tree = builder->tree;
    int32_t number = tree->node_count++;
    Range part[FANOUT];
    Node node = {.children = open_range(&builder->partition, range, part)};
    for (int i = 0; i < node.children; i++) {
        Child *child = &node.child[i];
        *child = (Child){part[i].begin, range_size(part[i]), -1, tree->order[part[i].begin],
                         builder->values_used};
        if (part[i].split >= 0) child->node = lay_out(builder, part[i]);
        else builder->values_used += leaf_stride(child) * builder->table->columns;
    }
    if (tree->nodes) tree->nodes[number] = node;
    return number;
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
        }
    }
}

/* Widens `bounds` to hold a node, after doing so for the nodes below. Returns its first row. */
static int32_t bound_node(const Builder *builder, int32_t number, double *bounds) {
    Node *node = &builder->tree->nodes[number];
    int64_t d = builder->table->columns;
    int32_t first_row = INT32_MAX;
    for (int i = 0; i < node->children; i++) {
        Child *child = &node->child[i];
        double *inner = tree_bounds(builder->tree, d, number, i);
        if (child->node >= 0) child->first_row = bound_node(builder, child->node, inner);
        widen(bounds, inner, inner + d, d);
        first_row = MIN(first_row, child->first_row);
    }
    return first_row;
}

static void choose_frames(Builder *builder, const Child *child, const double *bounds,
                          const Frame *frame) {
    int64_t d = builder->table->columns;
    double extent = 0, offset = 0;
    for (int64_t j = 0; j < d; j++) {
        extent = MAX(extent, bounds[d + j] - bounds[j]);
        if (frame) offset = MAX(offset, fabs(bounds[j] - 2 * frame->half_origin[j]));
    }
    if (!frame || (extent > 0 && (extent * frame->scale < SMALLEST_EXTENT ||
                                  extent * FARTHEST_IN_EXTENTS < offset))) {
        Frame *finer = TAKE(builder->arena, builder->job, Frame, 1);
        double *half_origin = TAKE(builder->arena, builder->job, double, d);
        if (!finer || !half_origin) return;
        *finer = (Frame){half_origin, frame_scale(extent, FRAME_EXPONENT - 1)};
        frame_centre(finer, builder->table, builder->tree->order + child->begin, child->size);
        frame = finer;
    }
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
        memset(boxes, 0, d * 2 * FANOUT * sizeof *boxes);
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
    lay_out(builder, builder->partition.whole);
    int64_t nodes = tree->node_count, values = builder->values_used;
    tree->nodes = TAKE(builder->arena, job, Node, nodes);
    tree->bounds = TAKE(builder->arena, job, double, nodes * FANOUT * 2 * d);
    tree->boxes = TAKE(builder->arena, job, float, nodes * FANOUT * 2 * d);
    tree->values = TAKE(builder->arena, job, float, values + BATCH);
    double *bounds = TAKE(scratch, job, double, 2 * d);
    if (!job_ok(job)) return;
    memset(tree->values + values, 0, BATCH * sizeof(float));
    tree->node_count = builder->values_used = 0;
    lay_out(builder, builder->partition.whole);

    double node_cycles = (double)n / nodes * (10 + 2 * d);
    job_run(job, nodes, 1, node_cycles, bound_leaves, builder);
    if (!job_ok(job)) return;
    clear_bounds(bounds, d);
    bound_node(builder, 0, bounds);
    choose_frames(builder, &(Child){.size = n}, bounds, NULL);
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
