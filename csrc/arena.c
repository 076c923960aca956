#include "job.h"

/* A block's first cache line leads to the block before it. */
void *arena_take(Arena *arena, Job *job, int64_t count, int64_t size) {
    size_t bytes;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2;
    void **block = fits ? aligned_take(CACHE_LINE + bytes) : NULL;
    if (!block) {
        job_fail(job, ODD_NO_MEMORY);
        return NULL;
    }
    *block = __atomic_exchange_n(&arena->last, block, __ATOMIC_RELAXED);
    return (char *)block + CACHE_LINE;
}

void arena_free(Arena *arena) {
    for (void **block = arena->last, **earlier; block; block = earlier) {
        earlier = *block;
        aligned_free(block);
    }
    arena->last = NULL;
}
