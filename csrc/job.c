#include "job.h"

#include <time.h>

enum { MAX_HELPERS = 1023, CYCLES_WORTH_A_THREAD = 250000 };
enum { POLL_NANOSECONDS = 50000000, SPIN_NANOSECONDS = 100000 };

typedef struct Loop {
    Work *work;
    void *context;
    int64_t items, step;
    _Alignas(64) _Atomic int64_t claimed;
} Loop;

typedef struct Crew {
    Job *job;
    pthread_mutex_t lock;
    pthread_cond_t news, all_idle;
    Loop *loop;
    atomic_int seats, busy; /* helpers that may still join the loop (-1 to quit), and those in it */
    int helpers;
    pthread_t helper[MAX_HELPERS];
} Crew;

static double nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

void job_fail(Job *job, int status) {
    int ok = ODD_OK;
    atomic_compare_exchange_strong(&job->status, &ok, status);
}

static void poll_interrupt(Job *job) {
    if (!job->options.interrupted) return;
    double now = nanoseconds();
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
    Loop *loop = worker->loop;
    worker->begin = atomic_fetch_add(&loop->claimed, loop->step);
    worker->end = MIN(worker->begin + loop->step, loop->items);
    return worker->begin < loop->items && keep_going(worker);
}

static void do_share(Job *job, Loop *loop, bool is_caller) {
    Worker worker = {.job = job, .loop = loop, .is_caller = is_caller};
    loop->work(&worker, loop->context);
    arena_free(&worker.scratch);
}

/* Most waits are shorter than it takes to wake a sleeping core. */
static void spin_while(const atomic_int *counter, bool is_zero) {
    for (double until = nanoseconds() + SPIN_NANOSECONDS;
         !*counter == is_zero && nanoseconds() < until;)
        continue;
}

static void *help(void *argument) {
    Crew *crew = argument;
    for (;;) {
        spin_while(&crew->seats, true);
        pthread_mutex_lock(&crew->lock);
        while (!crew->seats) pthread_cond_wait(&crew->news, &crew->lock);
        Loop *loop = crew->loop;
        if (loop) {
            crew->seats--;
            crew->busy++;
        }
        pthread_mutex_unlock(&crew->lock);
        if (!loop) return NULL;

        do_share(crew->job, loop, false);
        pthread_mutex_lock(&crew->lock);
        if (crew->loop) crew->seats = 0; /* no task is left */
        if (!--crew->busy) pthread_cond_signal(&crew->all_idle);
        pthread_mutex_unlock(&crew->lock);
    }
}

static void announce(Crew *crew, Loop *loop, int seats) {
    pthread_mutex_lock(&crew->lock);
    crew->loop = loop, crew->seats = seats;
    if (seats) pthread_cond_broadcast(&crew->news);
    pthread_mutex_unlock(&crew->lock);
}

/* Waits only for helpers that joined in time, and notices an interrupt while a slow task ends. */
static void await_helpers(Crew *crew) {
    for (spin_while(&crew->busy, false); crew->busy; poll_interrupt(crew->job)) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += POLL_NANOSECONDS;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        pthread_mutex_lock(&crew->lock);
        if (crew->busy) pthread_cond_timedwait(&crew->all_idle, &crew->lock, &until);
        pthread_mutex_unlock(&crew->lock);
    }
}

static Crew *crew_of(Job *job) {
    if (!job->crew && (job->crew = malloc(sizeof(Crew))))
        *job->crew = (Crew){.job = job,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .news = PTHREAD_COND_INITIALIZER,
                            .all_idle = PTHREAD_COND_INITIALIZER};
    return job->crew;
}

void job_run(Job *job, int64_t items, int64_t step, double cycles, Work *work, void *context) {
    if (!items || !job_ok(job)) return;
    Loop loop = {work, context, items, step, 0};
    double threads = MIN(job->options.threads, pieces(items, step));
    int helpers = MIN(threads, items * cycles / CYCLES_WORTH_A_THREAD) - 1;
    /* A thread that cannot start leaves its share to the others. */
    Crew *crew = helpers > 0 ? crew_of(job) : NULL;
    if (crew) announce(crew, &loop, helpers);
    while (crew && crew->helpers < MIN(helpers, MAX_HELPERS) &&
           !pthread_create(&crew->helper[crew->helpers], NULL, help, crew))
        crew->helpers++;
    do_share(job, &loop, true);
    if (crew) announce(crew, NULL, 0), await_helpers(crew);
}

int job_end(Job *job) {
    Crew *crew = job->crew;
    if (!crew) return job->status;
    announce(crew, NULL, -1);
    while (crew->helpers) pthread_join(crew->helper[--crew->helpers], NULL);
    pthread_cond_destroy(&crew->news);
    pthread_cond_destroy(&crew->all_idle);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
    job->crew = NULL;
    return job->status;
}
