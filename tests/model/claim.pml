/* Batches from one origin to one target, which any waiting rank of the target's node may claim:
 * benchmarks/rma/relay/outbox.c, batch.c, service.c and server.c.
 *
 * A message is a flag, so messages arrive in any order and after any delay. Each rank of the node
 * starts and stops waiting as it likes, and all but one may go on computing for ever. The origin
 * does not know which. Each fault below is compiled in with -D, and must be found. */

#define BATCHES 2
#define RANKS 3
#define TARGET 0
#define NOBODY 255
#define COPY(rank, number) copies[(rank) * BATCHES + (number) - 1]

bool copies[RANKS * BATCHES]; /* sent to a rank, and not yet served or dropped by it */
bool has_payload[BATCHES + 1], acked[BATCHES + 1];
byte pulled_by = NOBODY, payload_for = NOBODY;
byte reliable; /* the rank that keeps coming back to wait */

/* In the node's shared memory. */
bool opened;
byte claimed, applied;

byte winners[BATCHES + 1];

proctype origin()
{
    byte number, last_server = TARGET, candidate, left;
    for (number : 1 .. BATCHES) {
        atomic {
            if
            :: has_payload[number] = true
            :: skip
            fi;
            COPY(TARGET, number) = true;
            candidate = (last_server == TARGET -> 1 : last_server);
#ifndef NEVER_REPEATS
            left = RANKS - 1;
#endif
        }
        do
        :: atomic { left > 0 ->
            COPY(candidate, number) = true;
            candidate = candidate % (RANKS - 1) + 1;
            left--
        }
        :: atomic { pulled_by != NOBODY ->
            payload_for = pulled_by;
            last_server = pulled_by;
            pulled_by = NOBODY;
            left = 0
        }
        :: acked[number] -> break
        od;
        assert(applied >= number) /* a flush means that the data is there */
    }
    assert(applied == BATCHES)
}

inline apply(number)
{
    atomic {
        assert(opened);
        assert(applied == number - 1); /* exactly once, and in order */
        applied = number
    }
}

inline serve(me, number)
{
#ifdef ACKNOWLEDGES_EARLY
    acked[number] = !has_payload[number];
#endif
    if
    :: has_payload[number] ->
        pulled_by = me;
        if
        :: atomic { payload_for == me -> payload_for = NOBODY }
#ifdef LEAVES_WITH_A_CLAIM
        :: me != reliable -> goto gone
#endif
        fi
    :: else
    fi;
    apply(number);
    acked[number] = true
}

#ifdef IGNORES_THE_EPOCH
#define MAY_BEGIN(number) (claimed >= (number) - 1)
#else
#define MAY_BEGIN(number) (opened && claimed >= (number) - 1)
#endif
#define TAKE(n) atomic { COPY(me, n) && MAY_BEGIN(n) -> COPY(me, n) = false; number = n }

proctype rank(byte me)
{
    byte number;
    bool won;
end_waiting:
    do
    ::  if
        :: TAKE(1)
        :: TAKE(2)
        fi;
#ifdef CLAIMS_IN_TWO_STEPS
        won = claimed == number - 1;
        claimed = (won -> number : claimed);
#else
        atomic { won = claimed == number - 1; claimed = (won -> number : claimed) }
#endif
        if
        :: won ->
            atomic { winners[number]++; assert(winners[number] == 1) }
            serve(me, number)
        :: else
        fi;
        atomic { number = 0; won = false }
    :: me != reliable -> break
    od;
gone:
    skip
}

init
{
    atomic {
        select(reliable : 0 .. RANKS - 1);
        run origin();
        run rank(0);
        run rank(1);
        run rank(2)
    }
    opened = true
}
