/* Puts rows in an order of their own, and has isolation trees grown on them. */
#include "index.h"

int odd_row_order(odd_options options, odd_table table, int32_t *order) {
    Job job = {options};
    job_run(&job, 1, 1, 0, kernels_for(options.isa)->order_rows, &(Ordering){table, order});
    return job_end(&job);
}

static void write_nodes(Job *job, const Planting *planting, odd_nodes *out) {
    int64_t width = out->width = planting->plan.width;
    for (out->trees = 0; out->trees < planting->plan.trees; out->trees++)
        out->count += planting->trees[out->trees].count;
    if (out->count > ODD_MAX_ROWS) return job_fail(job, ODD_NO_MEMORY);
    Arena memory = {0};
    out->roots = TAKE(&memory, job, int32_t, out->trees);
    out->left = TAKE(&memory, job, int32_t, out->count);
    out->right = TAKE(&memory, job, int32_t, out->count);
    out->threshold = TAKE(&memory, job, double, out->count);
    out->value = TAKE(&memory, job, double, out->count);
    out->feature = TAKE(&memory, job, int32_t, out->count *width);
    out->weight = TAKE(&memory, job, float, out->count *width);
    out->memory = memory.last;
    for (int64_t t = 0, at = 0; t < out->trees && job_ok(job); t++) {
        Grown tree = planting->trees[t];
        int32_t root = out->roots[t] = at;
        for (int64_t i = 0; i < tree.count * width; i++) {
            out->feature[at * width + i] = tree.terms[i].column;
            out->weight[at * width + i] = tree.terms[i].weight;
        }
        for (const GrownNode *node = tree.nodes; node < tree.nodes + tree.count; node++, at++) {
            int32_t leaf = -(node->right < 0); /* a branch here would be a guess */
            out->left[at] = (at + 1) | leaf;
            out->right[at] = (root + node->right) | leaf;
            out->threshold[at] = node->number * (1 + leaf);
            out->value[at] = node->number * -leaf;
        }
    }
}

int odd_isolate(odd_options options, odd_scaled_table rows, const int32_t *order,
                odd_isolation plan, odd_nodes *out) {
    *out = (odd_nodes){0};
    Job job = {options};
    Planting planting = {rows, order, plan, .max_depth = 1};
    while (1LL << planting.max_depth < plan.samples) planting.max_depth++;
    planting.trees = TAKE(&planting.memory, &job, Grown, plan.trees);
    double cycles = 3.0 * plan.samples * planting.max_depth * plan.width;
    job_run(&job, plan.trees, 1, cycles, kernels_for(options.isa)->grow_trees, &planting);
    if (job_ok(&job)) write_nodes(&job, &planting, out);
    arena_free(&planting.memory);
    return job_end(&job);
}

void odd_nodes_free(odd_nodes *nodes) {
    arena_free(&(Arena){nodes->memory});
    nodes->memory = NULL;
}
