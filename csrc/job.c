#include "job.h"

enum { MAX_HELPERS = 1023, CYCLES_WORTH_A_THREAD = 250000 };
enum { POLL_MILLISECONDS = 50, SPIN_NANOSECONDS = 100000 };

typedef struct Loop {
    Work *work;
    void *context;
    int64_t items, step;
    _Alignas(64) _Atomic int64_t claimed;
} Loop;

typedef struct Crew {
    Job *job;
    Mutex lock;
    Condition news, all_idle;
    Loop *loop;
    atomic_int seats, busy; /* helpers that may still join the loop (-1 to quit), and those in it */
    int helpers;
    Thread helper[MAX_HELPERS];
} Crew;

void job_fail(Job *job, int status) {
    int ok = ODD_OK;
    atomic_compare_exchange_strong(&job->status, &ok, status);
}

static void poll_interrupt(Job *job) {
    if (!job->options.interrupted) return;
    double now = nanoseconds();
    if (now < job->next_poll) return;
    bool just_started = job->next_poll == 0;
    job->next_poll = now + POLL_MILLISECONDS * 1e6;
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

static void help(void *argument) {
    Crew *crew = argument;
    for (;;) {
        spin_while(&crew->seats, true);
        mutex_lock(&crew->lock);
        while (!crew->seats) condition_wait(&crew->news, &crew->lock, FOREVER);
        Loop *loop = crew->loop;
        if (loop) {
            crew->seats--;
            crew->busy++;
        }
        mutex_unlock(&crew->lock);
        if (!loop) return;

        do_share(crew->job, loop, false);
        mutex_lock(&crew->lock);
        if (crew->loop) crew->seats = 0; /* no task is left */
        if (!--crew->busy) condition_wake_all(&crew->all_idle);
        mutex_unlock(&crew->lock);
    }
}

static void announce(Crew *crew, Loop *loop, int seats) {
    mutex_lock(&crew->lock);
    crew->loop = loop, crew->seats = seats;
    if (seats) condition_wake_all(&crew->news);
    mutex_unlock(&crew->lock);
}

/* Waits only for helpers that joined in time, and notices an interrupt while a slow task ends. */
static void await_helpers(Crew *crew) {
    for (spin_while(&crew->busy, false); crew->busy; poll_interrupt(crew->job)) {
        mutex_lock(&crew->lock);
        if (crew->busy) condition_wait(&crew->all_idle, &crew->lock, POLL_MILLISECONDS);
        mutex_unlock(&crew->lock);
    }
}

static Crew *crew_of(Job *job) {
    if (job->crew) return job->crew;
    Crew *crew = job->crew = malloc(sizeof(Crew));
    if (!crew) return NULL;
    crew->job = job, crew->loop = NULL, crew->helpers = 0;
    atomic_init(&crew->seats, 0), atomic_init(&crew->busy, 0);
    mutex_init(&crew->lock), condition_init(&crew->news), condition_init(&crew->all_idle);
    return crew;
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
           thread_start(&crew->helper[crew->helpers], help, crew))
        crew->helpers++;
    do_share(job, &loop, true);
    if (crew) announce(crew, NULL, 0), await_helpers(crew);
}

int job_end(Job *job) {
    Crew *crew = job->crew;
    if (!crew) return job->status;
    announce(crew, NULL, -1);
    while (crew->helpers) thread_join(&crew->helper[--crew->helpers]);
    condition_destroy(&crew->news);
    condition_destroy(&crew->all_idle);
    mutex_destroy(&crew->lock);
    free(crew);
    job->crew = NULL;
    return job->status;
}
