#include "measure/threads.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "measure/load.h"

struct member {
    struct threads *threads;
    int number;
    pthread_t id;
    sem_t begun, ended;
    char apart[128]; /* keeps the next member's semaphores off this one's cache lines */
};

struct threads {
    int count;
    bool have_cores;
    struct member *members; /* by number; the first is not used */

    /* Posting `begun` publishes these. A NULL share ends the thread. */
    threads_share_fn *share;
    void *context;
};

static void await(const struct threads *threads, sem_t *semaphore)
{
    while ((threads->have_cores ? sem_trywait : sem_wait)(semaphore) != 0)
        spin_pause();
}

static void *member_main(void *argument)
{
    struct member *me = argument;
    const struct threads *threads = me->threads;
    load_set_thread(me->number, threads->count);
    for (await(threads, &me->begun); threads->share; await(threads, &me->begun)) {
        threads->share(threads->context, me->number, threads->count);
        sem_post(&me->ended);
    }
    return NULL;
}

static cpu_set_t take_one(cpu_set_t *cpus)
{
    int cpu = 0;
    while (!CPU_ISSET(cpu, cpus))
        cpu++;
    CPU_CLR(cpu, cpus);
    return cores_only(cpu);
}

static void start_member(struct member *member, cpu_set_t cpus)
{
    sem_init(&member->begun, 0, 0);
    sem_init(&member->ended, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus);
    int error = pthread_create(&member->id, &attributes, member_main, member);
    if (error)
        fatal("cannot start thread %d of --threads: %s", member->number, strerror(error));
    pthread_attr_destroy(&attributes);
}

struct threads *threads_create(const struct progress *progress, int count)
{
    const struct cores *cores = &progress->world->cores;
    cpu_set_t spares = cores->spares;
    if (progress->helper_place == HELPER_SPARE)
        CPU_CLR(cores->spare, &spares);

    struct threads *threads = memory_new(1, sizeof *threads);
    threads->count = count;
    threads->have_cores = CPU_COUNT(&spares) >= count - 1;
    threads->members = memory_new(count, sizeof *threads->members);
    load_set_thread(0, count);
    for (int number = 1; number < count; number++) {
        threads->members[number] = (struct member){.threads = threads, .number = number};
        start_member(&threads->members[number],
                     threads->have_cores ? take_one(&spares) : cores->given);
    }
    return threads;
}

bool threads_have_cores(const struct threads *threads)
{
    return threads->have_cores;
}

static void begin(struct threads *threads, threads_share_fn *share, void *context)
{
    threads->share = share;
    threads->context = context;
    for (int number = 1; number < threads->count; number++)
        sem_post(&threads->members[number].begun);
}

void threads_run(struct threads *threads, threads_share_fn *share, void *context)
{
    begin(threads, share, context);
    share(context, 0, threads->count);
    for (int number = 1; number < threads->count; number++)
        await(threads, &threads->members[number].ended);
}

void threads_free(struct threads *threads)
{
    if (!threads)
        return;
    begin(threads, NULL, NULL);
    for (int number = 1; number < threads->count; number++) {
        struct member *member = &threads->members[number];
        pthread_join(member->id, NULL);
        sem_destroy(&member->ended);
        sem_destroy(&member->begun);
    }
    load_set_thread(0, 1);
    free(threads->members);
    free(threads);
}
