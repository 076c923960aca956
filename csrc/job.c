#include "job.h"

#include <time.h>

enum { MAX_THREADS = 1024, CYCLES_WORTH_A_THREAD = 250000, POLL_NANOSECONDS = 50000000 };

typedef struct Crew {
    Job *job;
    Work *work;
    void *context;
    int64_t items, step;
    pthread_mutex_t lock;
    pthread_cond_t helper_done;
    int helpers_done;
    _Alignas(64) _Atomic int64_t claimed;
} Crew;

void job_fail(Job *job, int status) {
    int ok = ODD_OK;
    atomic_compare_exchange_strong(&job->status, &ok, status);
}

static void poll_interrupt(Job *job) {
    if (!job->options.interrupted) return;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    double now = time.tv_sec * 1e9 + time.tv_nsec;
    if (now < job->next_poll) return;
    bool just_started = job->next_poll == 0;
    job->next_poll = now + POLL_NANOSECONDS;
    /* An interrupt outranks another failure: the caller must hear of it. */
    if (!just_started && job_ok(job) && job->options.interrupted())
        atomic_store(&job->status, ODD_INTERRUPTED);
}

bool keep_going(Worker *worker) {
    if (worker->is_caller) poll_interrupt(worker->job);
    return job_ok(worker->job);
}

bool next_task(Worker *worker) {
    Crew *crew = worker->crew;
    worker->begin = atomic_fetch_add(&crew->claimed, crew->step);
    worker->end = MIN(worker->begin + crew->step, crew->items);
    return worker->begin < crew->items && keep_going(worker);
}

static void do_share(Crew *crew, bool is_caller) {
    Worker worker = {.job = crew->job, .crew = crew, .is_caller = is_caller};
    crew->work(&worker, crew->context);
    arena_free(&worker.scratch);
}

static void *help(void *argument) {
    Crew *crew = argument;
    do_share(crew, false);
    pthread_mutex_lock(&crew->lock);
    crew->helpers_done++;
    pthread_cond_signal(&crew->helper_done);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* Unlike a bare join, this still notices an interrupt while a slow task ends. */
static void await_helpers(Crew *crew, int helpers) {
    for (bool done = false; !done; poll_interrupt(crew->job)) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += POLL_NANOSECONDS;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        pthread_mutex_lock(&crew->lock);
        if (crew->helpers_done < helpers)
            pthread_cond_timedwait(&crew->helper_done, &crew->lock, &until);
        done = crew->helpers_done == helpers;
        pthread_mutex_unlock(&crew->lock);
    }
}

void job_run(Job *job, int64_t items, int64_t step, double cycles, Work *work, void *context) {
    if (!items || !job_ok(job)) return;
    Crew crew = {
        job, work, context, items, step, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0};
    double threads = MIN(job->options.threads, MAX_THREADS);
    threads = MIN(threads, pieces(items, step));
    threads = MIN(threads, items * cycles / CYCLES_WORTH_A_THREAD);

    /* A thread that cannot start leaves its share to the others. */
    pthread_t helper[MAX_THREADS];
    int helpers = 0;
    while (helpers + 2 <= threads && !pthread_create(&helper[helpers], NULL, help, &crew))
        helpers++;
    do_share(&crew, true);
    if (helpers) await_helpers(&crew, helpers);
    while (helpers) pthread_join(helper[--helpers], NULL);
    pthread_cond_destroy(&crew.helper_done);
    pthread_mutex_destroy(&crew.lock);
}
