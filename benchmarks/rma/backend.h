/* What a back end supplies behind rma/rma.h. A hook has the contract of the function of its name.
 *
 * A back end's own state begins with the structs here, so a hook casts its argument. rma/rma.c
 * sets every field that has no comment saying otherwise. */
#pragma once

#include "rma/rma.h"
#include "runtime/poller.h"

struct rma {
    const struct rma_backend *backend;
    struct progress *progress;
    struct rma_design design; /* every choice of this back end is made */
    struct poller poller;
};

struct rma_window {
    const struct rma_backend *backend;
    struct rma *rma;
    const struct rma_group *group; /* of the open epoch; set before `open` is called */
    void *base, *local;            /* set by window_create */
    enum rma_lock lock;            /* that this rank holds, on `locked_target` */
    int locked_target;
};

struct rma_ranks {
    int *ranks; /* ascending, without this rank */
    int count;
};

struct rma_group {
    struct rma_window *window;
    int *ranks; /* targets and sources together: ascending, without this rank, and symmetric */
    int count;
    struct rma_ranks targets, sources;
    bool self;     /* this rank may address itself */
    void *private; /* the back end's */
};

struct rma_list {
    struct rma_window *window;
    struct rma_piece *pieces;
    size_t count;
    void *private; /* the back end's */
};

typedef void rma_move_fn(struct rma_window *window, enum rma_kind kind, void *origin,
                         size_t size_bytes, int target, size_t offset_bytes,
                         struct rma_handle *handle);

struct rma_backend {
    /* The argument is the first member of the state to be returned: copy it. */
    struct rma *(*start)(const struct rma *common, struct error *error);
    void (*serve)(struct rma *rma); /* optional: only for ghosts */
    void (*stop)(struct rma *rma);
    bool (*step)(struct rma *rma);
    double (*served_us)(const struct rma *rma);            /* optional: NAN */
    struct rma_tally (*read_tally)(const struct rma *rma); /* optional: zeros */

    struct rma_window *(*window_create)(struct rma *rma, size_t size_bytes, size_t local_bytes,
                                        struct error *error);
    void (*window_free)(struct rma_window *window);
    const char *(*window_refusal)(const struct rma_window *window,
                                  enum rma_kind kind); /* optional */

    /* Optional: fill and release group->private. */
    void (*group_create)(struct rma_group *group);
    void (*group_free)(struct rma_group *group);

    /* Never called on a passive window. */
    void (*open)(struct rma_window *window);
    void (*begin_close)(struct rma_window *window); /* optional: push */
    void (*close)(struct rma_window *window);
    void (*next)(struct rma_window *window); /* optional: close, then open */

    /* size_bytes may be 0. A shape is never empty, and has at least two segments. */
    rma_move_fn *move;
    void (*move_strided)(struct rma_window *window, enum rma_kind kind, void *origin,
                         const struct rma_shape *shape, int target, size_t offset_bytes,
                         struct rma_handle *handle);

    void (*atomic)(struct rma_window *window, enum rma_kind kind, struct rma_atomic *origin,
                   int target, size_t offset_bytes);

    /* Optional: without list_move, a list is one `move` for each piece. */
    void (*list_move)(struct rma_list *list, enum rma_kind kind, void *origin, int target,
                      struct rma_handle *handle);
    void (*list_free)(struct rma_list *list);

    void (*push)(struct rma_window *window); /* optional */
    void (*wait)(struct rma_window *window, struct rma_handle *handle);
    void (*flush)(struct rma_window *window, int target);
    void (*refresh)(struct rma_window *window);

    /* Where origins lock their targets, `wait` and `flush` are called only between these. */
    void (*lock)(struct rma_window *window, int target, enum rma_lock lock);
    void (*unlock)(struct rma_window *window, int target);
};

extern const struct rma_backend mpi_backend;
extern const struct rma_backend relay_backend;
