/* Restates each indexed row's radius in the terms of the index's keys. */
#include "index.h"

/* Returns the largest radius under a node. */
static double limit_node(odd_balls *balls, int32_t number) {
    const odd_index *index = balls->index;
    const Node *node = &index->tree->nodes[number];
    Gauge gauge = float_gauge(index->metric, index->table.columns, node->frame->scale, 0);
    double largest = 0;
    memset(balls->child_limits + (int64_t)number * FANOUT, 0, FANOUT * sizeof(float));
    for (int i = 0; i < node->children; i++) {
        const Child *child = &node->child[i];
        double radius = child->node >= 0 ? limit_node(balls, child->node) : 0;
        for (int64_t at = child->begin; child->node < 0 && at < child->begin + child->size; at++) {
            double own = balls->radii[index->tree->order[at]];
            balls->row_limits[at] = float_above(gauge_stretch(&gauge, own));
            radius = MAX(radius, own);
        }
        balls->child_limits[(int64_t)number * FANOUT + i] =
            float_above(gauge_stretch(&gauge, radius));
        largest = MAX(largest, radius);
    }
    return largest;
}

static void limit_scan(odd_balls *balls) {
    const odd_index *index = balls->index;
    for (int64_t row = 0; row < index->table.rows; row++) {
        Gauge gauge = scan_gauge(index->scan, index->metric, index->table.columns,
                                 index->scan->panels.lengths[row]);
        balls->row_limits[row] = gauge_limit(&gauge, balls->radii[row]);
    }
}

int odd_balls_build(odd_options options, const odd_index *index, const double *radii,
                    odd_balls **out) {
    Job job = {.options = options};
    odd_balls *balls = *out = calloc(1, sizeof *balls);
    if (!balls) return ODD_NO_MEMORY;
    int64_t n = index->table.rows, nodes = index->tree ? index->tree->node_count : 0;
    balls->index = index;
    balls->radii = radii;
    balls->row_limits = TAKE(&balls->memory, &job, float, n + BATCH);
    balls->child_limits = TAKE(&balls->memory, &job, float, nodes *FANOUT);
    if (!job_ok(&job)) {
        odd_balls_free(balls), *out = NULL;
        return job_end(&job);
    }
    memset(balls->row_limits + n, 0, BATCH * sizeof(float));
    if (index->tree) limit_node(balls, nodes - 1);
    else limit_scan(balls);
    return ODD_OK;
}

void odd_balls_free(odd_balls *balls) {
    if (balls) arena_free(&balls->memory);
    free(balls);
}
