#include "edges.h"

enum { SMALLEST_CHUNK = 128, LARGEST_CHUNK = 1 << 20, QUERIES_A_TASK = 1024 };

odd_edges *edges_new(Job *job, int64_t queries, int64_t limit) {
    odd_edges *edges = calloc(1, sizeof *edges);
    if (!edges) {
        job_fail(job, ODD_NO_MEMORY);
        return NULL;
    }
    edges->queries = queries;
    edges->limit = limit;
    edges->lists = TAKE(&edges->arena, job, EdgeList, queries);
    return edges;
}

void edges_close(Job *job, odd_edges *edges, EdgeWriter *writer) {
    if (atomic_fetch_add(&edges->count, writer->used) + writer->used > edges->limit)
        job_fail(job, ODD_TOO_MANY_EDGES);
    *writer = (EdgeWriter){0};
}

void edges_add(Job *job, odd_edges *edges, EdgeWriter *writer, int64_t query,
               const double *distances, const int64_t *rows, int64_t count) {
    if (!writer->rows || writer->used + count > writer->capacity) {
        int64_t capacity = MIN(2 * writer->capacity, LARGEST_CHUNK / job->options.threads);
        capacity = MAX(capacity, count + SMALLEST_CHUNK);
        edges_close(job, edges, writer);
        double *new_distances = TAKE(&edges->arena, job, double, capacity);
        int32_t *new_rows = TAKE(&edges->arena, job, int32_t, capacity);
        if (!job_ok(job)) return;
        *writer = (EdgeWriter){new_distances, new_rows, 0, capacity};
    }
    double *kept_distances = writer->distances + writer->used;
    int32_t *kept_rows = writer->rows + writer->used;
    for (int64_t i = 0; i < count; i++) kept_distances[i] = distances[i], kept_rows[i] = rows[i];
    edges->lists[query] = (EdgeList){kept_distances, kept_rows, count};
    writer->used += count;
}

typedef struct {
    const EdgeList *lists;
    int64_t *starts, *indices;
    double *distances;
} Copy;

static void copy_lists(Worker *worker, void *context) {
    const Copy *copy = context;
    while (next_task(worker))
        for (int64_t query = worker->begin; query < worker->end; query++) {
            EdgeList list = copy->lists[query];
            for (int64_t i = 0, start = copy->starts[query]; i < list.count; i++) {
                copy->indices[start + i] = list.rows[i];
                copy->distances[start + i] = list.distances[i];
            }
        }
}

int odd_edges_copy(odd_options options, const odd_edges *edges, int64_t *starts, int64_t *indices,
                   double *distances) {
    Job job = {.options = options};
    starts[0] = 0;
    for (int64_t i = 0; i < edges->queries; i++) starts[i + 1] = starts[i] + edges->lists[i].count;
    job_run(&job, edges->queries, QUERIES_A_TASK, 50 + 8.0 * edges->count / (edges->queries + 1),
            copy_lists, &(Copy){edges->lists, starts, indices, distances});
    return job_end(&job);
}

int64_t odd_edges_count(const odd_edges *edges) { return edges->count; }

void odd_edges_free(odd_edges *edges) {
    if (edges) arena_free(&edges->arena);
    free(edges);
}
