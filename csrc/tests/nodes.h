/* Grown trees as arrays of nodes, for the test programs. */
#include "check.h"

/* The arrays hold until the next call. */
static odd_nodes nodes_of(const odd_grove *grove, odd_isolation plan) {
    enum { ROOM = 1 << 18 };
    static int32_t feature[ROOM], left[ROOM], right[ROOM], roots[ROOM];
    static float weight[ROOM];
    static double threshold[ROOM], value[ROOM];
    int64_t count = odd_grove_count(grove);
    CHECK(count * plan.width <= ROOM);
    odd_nodes nodes = {count, plan.trees, plan.width, feature,   left,
                       right, roots,      weight,     threshold, value};
    odd_grove_copy(grove, nodes);
    return nodes;
}
