#include "job.h"

#include <sys/mman.h>

enum { CACHE_LINE = 64, PAGE = 4096, HUGE_PAGE = 2 << 20 };

/* Faulting in small pages can cost more than the work that fills them. */
static void ask_for_huge_pages(char *start, size_t bytes) {
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)start % PAGE;
    if (bytes >= 2 * HUGE_PAGE) madvise(start + skipped, bytes - skipped, MADV_HUGEPAGE);
#else
    (void)start, (void)bytes;
#endif
}

void *arena_take(Arena *arena, Job *job, int64_t count, int64_t size) {
    size_t bytes;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2;
    void **block = fits ? malloc(bytes + CACHE_LINE) : NULL;
    if (!block) {
        job_fail(job, ODD_NO_MEMORY);
        return NULL;
    }
    *block = __atomic_exchange_n(&arena->last, block, __ATOMIC_RELAXED);
    char *start = (char *)block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
    ask_for_huge_pages(start, bytes);
    return start;
}

void arena_free(Arena *arena) {
    for (void **block = arena->last, **earlier; block; block = earlier) {
        earlier = *block;
        free(block);
    }
    arena->last = NULL;
}
