/* All that differs between POSIX and Windows: threads, the clock, memory and the processor. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#ifdef _WIN32 /* each is one pointer there; <windows.h> and its macros stay in platform.c */
typedef void *Mutex, *Condition, *ThreadHandle;
#else
#include <pthread.h>
typedef pthread_mutex_t Mutex;
typedef pthread_cond_t Condition;
typedef pthread_t ThreadHandle;
#endif

typedef struct {
    ThreadHandle handle;
    void (*run)(void *argument);
    void *argument;
} Thread;

/* False if it could not start. `thread` must stay where it is until it is joined. */
bool thread_start(Thread *thread, void (*run)(void *), void *argument);
void thread_join(Thread *thread);

void mutex_init(Mutex *mutex);
void mutex_lock(Mutex *mutex);
void mutex_unlock(Mutex *mutex);
void mutex_destroy(Mutex *mutex);

enum { FOREVER = -1 };
void condition_init(Condition *condition);
/* May return early: the caller looks again at what it waits for. */
void condition_wait(Condition *condition, Mutex *mutex, int milliseconds);
void condition_wake_all(Condition *condition);
void condition_destroy(Condition *condition);

/* On a clock that never goes back. */
double nanoseconds(void);

enum { CACHE_LINE = 64 };
/* Aligned to a cache line, or NULL. */
void *aligned_take(size_t bytes);
void aligned_free(void *memory);

/* The widest instruction set that both the processor and the operating system support. */
int widest_isa(void);
