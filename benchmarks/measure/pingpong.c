#include "measure/pingpong.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "measure/stats.h"
#include "runtime/clock.h"

enum { MOST_TRIPS = 100 };

/* Leaves out the first trip, which makes the connection. */
static double one_way_us(const struct team *team, int peer, int size_bytes, int trips)
{
    char *buffer = memory_buffer(size_bytes);
    double times_us[MOST_TRIPS];
    for (int trip = 0; trip < trips; trip++) {
        double began_us = clock_now_us();
        for (int leg = 0; leg < 2; leg++) {
            MPI_Request request;
            if ((leg == 0) == (team->rank == 0))
                MPI_Isend(buffer, size_bytes, MPI_BYTE, peer, 0, team->control, &request);
            else
                MPI_Irecv(buffer, size_bytes, MPI_BYTE, peer, 0, team->control, &request);
            team_wait(team, 1, &request);
        }
        times_us[trip] = (clock_now_us() - began_us) / 2;
    }
    free(buffer);
    return stats_centre(times_us + 1, trips - 1);
}

struct pingpong pingpong_measure(const struct team *team)
{
    struct pingpong pingpong = {NAN, NAN, PATH_NONE};
    int far_rank = 1;
    while (team->nodes > 1 && team->node_of[far_rank] == 0)
        far_rank++;
    if (team->size > 1 && (team->rank == 0 || team->rank == far_rank)) {
        int peer = far_rank - team->rank;
        pingpong.latency_us = one_way_us(team, peer, 8, MOST_TRIPS);
        pingpong.bandwidth_mb_s = MIB / one_way_us(team, peer, MIB, 6);
        pingpong.path = team_path_to(team, peer);
    }
    team_barrier(team);
    return pingpong;
}
