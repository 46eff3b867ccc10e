/* A quick look at the network, to tell later which one a run used. */
#pragma once

#include "runtime/team.h"

struct pingpong {
    double latency_us;     /* half the round trip of 8 B */
    double bandwidth_mb_s; /* from the round trip of 1 MiB */
    enum path path;        /* off-node wherever there is a second node */
};

/* Collective; valid on rank 0. NAN and PATH_NONE for a single rank. */
struct pingpong pingpong_measure(const struct team *team);
