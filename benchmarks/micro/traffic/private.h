/* Shared by layout.c, which sets the transfers up, and traffic.c, which runs them. */
#pragma once

#include "micro/traffic/data.h"
#include "micro/traffic/traffic.h"

/* This rank's end of one transfer. */
struct traffic_end {
    int peer;
    enum path path;
    bool is_source;     /* the data leaves from here: a get's target, or any other's origin */
    size_t moved_bytes; /* by each item */
    struct traffic_block block;
    struct traffic_data data;

    /* At the origin. */
    size_t offset_bytes;
    struct rma_list *list;
    struct rma_shape shape;
};

struct traffic {
    struct traffic_plan plan;
    const struct team *team;
    struct rma *rma;
    struct rma_window *window;
    struct rma_group *group;
    size_t window_bytes, local_bytes;
    uint32_t *slot_of;

    /* First the ends at which this rank is the origin, then those at which it is the target. */
    struct traffic_end *ends;
    int origin_count, end_count;

    /* The state of a measurement. */
    const struct traffic_sync *sync;
    enum path paths;
    enum rma_lock lock; /* that an origin takes on each target */
    bool holds_lock;
    MPI_Request *notifications; /* passive: one for each end */
    MPI_Request release;
    double served_before_us, *served_us;
    int iterations;
};

/* Where an item of an origin's end lies in the target's window. */
size_t traffic_target_offset(const struct traffic *traffic, const struct traffic_end *end,
                             size_t item);
