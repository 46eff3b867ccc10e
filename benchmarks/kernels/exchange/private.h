/* What the files of the exchange layer share. */
#pragma once

#include "kernels/exchange/exchange.h"
#include "kernels/exchange/ranks.h"
#include "kernels/exchange/transfer.h"

/* How plans are carried out. `reshare`, `await` and `finish` may be NULL. */
struct exchange_method {
    /* Collective. Called once the plan's peers and its own transfers are known. */
    void (*commit)(struct exchange_plan *plan);
    /* An all-to-all has new transfers, both own and served. */
    void (*reshare)(struct exchange_plan *plan, void *origin, const struct exchange_share *shares);
    void (*start)(struct exchange_plan *plan);
    void (*await)(struct exchange_plan *plan); /* without it, awaiting is finishing */
    void (*finish)(struct exchange_plan *plan);
    void (*release)(struct exchange_plan *plan);
    progress_step_fn *step; /* given the exchange */
    bool passive;           /* its windows may be addressed at any time */
};

extern const struct exchange_method exchange_blocking, exchange_nonblocking, exchange_epochs,
    exchange_passive;

struct exchange_array {
    char *base;
    struct rma_window *window;        /* NULL unless one-sided */
    struct exchange_plan *epoch_plan; /* the plan whose epoch is open */
    /* Those of all its plans, where every epoch must have the same group. */
    struct ranks targets, origins;
    struct rma_group *neighbours;
    struct exchange_array *next;
};

/* The tag of messages that describe transfers instead of carrying them. */
enum { TAG_DESCRIPTION };

struct exchange_plan {
    struct exchange *exchange;
    struct exchange_array *array;
    enum rma_kind kind;
    int tag; /* this and the next are the plan's own */
    bool loose;
    bool finished;   /* by the method, since the last start */
    bool local_only; /* on every rank */

    struct transfers own;    /* described here, and carried out by the method */
    struct transfers local;  /* described here, and copied within this rank */
    struct transfers served; /* described by other ranks, with this one; for two-sided methods */
    struct ranks targets, origins; /* the peers of `own` and of `served` */
    struct ranks members;          /* of an all-to-all */
    size_t reach_bytes;            /* of its shares */

    void *method_state;
    struct exchange_plan *next, *next_in_flight;
};

struct exchange {
    const struct exchange_method *method;
    const struct team *team;
    struct progress *progress; /* NULL if blocking */
    struct rma *rma;           /* NULL unless one-sided */
    int sync;
    struct error *error;
    MPI_Comm comm;
    bool may_block;               /* nobody needs a waiting rank to serve, or to yield its core */
    bool may_block_between_plans; /* the same, but only with no plan in flight */

    struct exchange_array *arrays;
    struct exchange_plan *plans, *in_flight;
    int plan_count;

    bool timing, computing; /* the second: between progress_begin and progress_end */
    double exposed_us;
};

/* Bracket every call that communicates: they take MPI from the helper, and keep the time. */
double exchange_enter(struct exchange *exchange);
void exchange_leave(struct exchange *exchange, double entered_us);

/* Carries out the transfers of this rank with itself. */
void exchange_copy_local(const struct exchange_plan *plan);

void exchange_plan_free(struct exchange_plan *plan);

struct requests {
    MPI_Request *items;
    int count, capacity;
    int completed; /* polls have found so many complete, from the first on */
};

/* Post a message of any size. */
void requests_send(struct requests *requests, const struct exchange_plan *plan, int tag,
                   const void *data, size_t size_bytes, int peer);
void requests_receive(struct requests *requests, const struct exchange_plan *plan, int tag,
                      void *data, size_t size_bytes, int peer);

/* Whether all are complete. They stay on the list. */
bool requests_test(struct requests *requests);

/* Completes the requests and empties the list. */
void requests_wait(struct requests *requests, const struct exchange *exchange);
