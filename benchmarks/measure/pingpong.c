#include "measure/pingpong.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "measure/stats.h"
#include "runtime/clock.h"

enum { FEWEST_TRIPS = 6, MOST_TRIPS = 1024 };

/* From the last quarter of the trips. The first ones make the connection, and hundreds more may
 * each touch a page of the library's buffers for the first time. Rank 0 marks its last message. */
static double one_way_us(const struct team *team, int peer, int size_bytes, double limit_us)
{
    char *buffer = memory_buffer(size_bytes);
    double times_us[MOST_TRIPS], end_us = clock_now_us() + limit_us;
    int trips = 0;
    while (!buffer[0]) {
        double began_us = clock_now_us();
        if (team->rank == 0)
            buffer[0] =
                (char)(trips + 1 == MOST_TRIPS || (trips + 1 >= FEWEST_TRIPS && began_us > end_us));
        team_round_trip(team, peer, team->rank == 0, buffer, size_bytes);
        times_us[trips++] = (clock_now_us() - began_us) / 2;
    }
    free(buffer);
    int kept = MAX(trips / 4, FEWEST_TRIPS - 1);
    return stats_centre(times_us + trips - kept, kept);
}

struct pingpong pingpong_measure(const struct team *team)
{
    struct pingpong pingpong = {NAN, NAN, PATH_NONE};
    int far_rank = team->nodes > 1 ? node_map_rank(&team->map, 1, 0) : 1;
    if (team->size > 1 && (team->rank == 0 || team->rank == far_rank)) {
        int peer = far_rank - team->rank;
        pingpong.latency_us = one_way_us(team, peer, 8, 10e3);
        pingpong.bandwidth_mb_s = MIB / one_way_us(team, peer, MIB, 3e3);
        pingpong.path = team_path_to(team, peer);
    }
    team_barrier(team);
    return pingpong;
}
