#include "common.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

static unsigned __stdcall enter(void *thread) {
    ((Thread *)thread)->run(((Thread *)thread)->argument);
    return 0;
}

bool thread_start(Thread *thread, void (*run)(void *), void *argument) {
    thread->run = run, thread->argument = argument;
    thread->handle = (void *)_beginthreadex(NULL, 0, enter, thread, 0, NULL);
    return thread->handle;
}

void thread_join(Thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

void mutex_init(Mutex *mutex) { InitializeSRWLock((SRWLOCK *)mutex); }
void mutex_lock(Mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }
void mutex_unlock(Mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }
void mutex_destroy(Mutex *mutex) { (void)mutex; }

void condition_init(Condition *condition) { InitializeConditionVariable((void *)condition); }
void condition_wake_all(Condition *condition) { WakeAllConditionVariable((void *)condition); }
void condition_destroy(Condition *condition) { (void)condition; }

void condition_wait(Condition *condition, Mutex *mutex, int milliseconds) {
    DWORD wait = milliseconds == FOREVER ? INFINITE : (DWORD)milliseconds;
    SleepConditionVariableSRW((void *)condition, (SRWLOCK *)mutex, wait, 0);
}

double nanoseconds(void) {
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return 1e9 * ticks.QuadPart / per_second.QuadPart;
}

#else
#include <sys/mman.h>
#include <time.h>

static void *enter(void *thread) {
    ((Thread *)thread)->run(((Thread *)thread)->argument);
    return NULL;
}

bool thread_start(Thread *thread, void (*run)(void *), void *argument) {
    thread->run = run, thread->argument = argument;
    return !pthread_create(&thread->handle, NULL, enter, thread);
}

void thread_join(Thread *thread) { pthread_join(thread->handle, NULL); }

void mutex_init(Mutex *mutex) { pthread_mutex_init(mutex, NULL); }
void mutex_lock(Mutex *mutex) { pthread_mutex_lock(mutex); }
void mutex_unlock(Mutex *mutex) { pthread_mutex_unlock(mutex); }
void mutex_destroy(Mutex *mutex) { pthread_mutex_destroy(mutex); }

void condition_init(Condition *condition) { pthread_cond_init(condition, NULL); }
void condition_wake_all(Condition *condition) { pthread_cond_broadcast(condition); }
void condition_destroy(Condition *condition) { pthread_cond_destroy(condition); }

void condition_wait(Condition *condition, Mutex *mutex, int milliseconds) {
    if (milliseconds == FOREVER) {
        pthread_cond_wait(condition, mutex);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t total = until.tv_nsec + milliseconds * (int64_t)1000000;
    until.tv_sec += total / 1000000000;
    until.tv_nsec = total % 1000000000;
    pthread_cond_timedwait(condition, mutex, &until);
}

double nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}
#endif

/* Windows has no aligned_alloc. What malloc gave is kept just before the aligned start. */
void *aligned_take(size_t bytes) {
    size_t unit = CACHE_LINE;
#ifdef MADV_HUGEPAGE /* faulting in small pages can cost more than the work that fills them */
    enum { HUGE_PAGE = 2 << 20 };
    if (bytes >= HUGE_PAGE / 2) unit = HUGE_PAGE, bytes = round_up(bytes, unit);
#endif
    char *block = malloc(bytes + unit);
    if (!block) return NULL;
    char *start = block + unit - (uintptr_t)block % unit;
    ((void **)start)[-1] = block;
#ifdef MADV_HUGEPAGE
    if (unit == HUGE_PAGE) madvise(start, bytes, MADV_HUGEPAGE);
#endif
    return start;
}

void aligned_free(void *memory) { free(((void **)memory)[-1]); }

int widest_isa(void) {
#if defined(__x86_64__)
    /* These checks include the operating system's support for the wider registers. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                __builtin_cpu_supports("popcnt");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512vnni");
    return avx512 ? ODD_AVX512 : avx2 ? ODD_AVX2 : ODD_PORTABLE;
#elif defined(__aarch64__)
    return ODD_NEON;
#else
    return ODD_PORTABLE;
#endif
}
