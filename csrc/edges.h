/* The answers of a range search, kept in chunks until their number is known. */
#pragma once
#include "job.h"

typedef struct {
    const double *distances;
    const int32_t *rows;
    int64_t count;
} EdgeList;

struct odd_edges {
    Arena arena;
    int64_t queries, limit;
    _Atomic int64_t count;
    EdgeList *lists;
};

/* One thread's current chunk. */
typedef struct {
    double *distances;
    int32_t *rows;
    int64_t used, capacity;
} EdgeWriter;

odd_edges *edges_new(Job *job, int64_t queries, int64_t limit);

void edges_add(Job *job, odd_edges *edges, EdgeWriter *writer, int64_t query,
               const double *distances, const int64_t *rows, int64_t count);

/* Counts the writer's edges, and fails the job if there are too many. */
void edges_close(Job *job, odd_edges *edges, EdgeWriter *writer);
