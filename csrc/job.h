/* One call into the library: its threads, its memory and its first failure. */
#pragma once
#include "common.h"

typedef struct {
    odd_options options;
    atomic_int status;
    double next_poll;
    struct Crew *crew; /* its helper threads, from the first loop that deserves them */
} Job;

INLINE bool job_ok(Job *job) {
    return atomic_load_explicit(&job->status, memory_order_relaxed) == ODD_OK;
}

void job_fail(Job *job, int status);

/* Returns the status. No thread outlives this, so fork stays safe. */
int job_end(Job *job);

/* Allocations that are freed together. Threads may share an arena. */
typedef struct {
    void *last;
} Arena;

/* Uninitialised and aligned to a cache line. On failure it fails the job and returns NULL. */
void *arena_take(Arena *arena, Job *job, int64_t count, int64_t size);
void arena_free(Arena *arena);
#define TAKE(arena, job, type, count) ((type *)arena_take(arena, job, count, sizeof(type)))

/* One thread's view of a parallel loop. Its current task is the items from begin up to end. */
typedef struct {
    Job *job;
    struct Loop *loop;
    bool is_caller;
    Arena scratch;
    int64_t begin, end;
} Worker;

typedef void Work(Worker *worker, void *context);

/* Runs `work` on as many threads as the loop deserves, the caller among them. A task is `step`
 * items, and an item costs about `cycles`. */
void job_run(Job *job, int64_t items, int64_t step, double cycles, Work *work, void *context);

/* Claims a task. False when none is left or the job has failed. */
bool next_task(Worker *worker);

/* False once the job has failed or been interrupted. Long tasks ask this as they go. */
bool keep_going(Worker *worker);
