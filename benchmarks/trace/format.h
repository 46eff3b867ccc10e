/* The trace format, for the recorder and the player alike. docs/traces.md describes the bytes.
 * Every number here is stored in traces: add to the end, and raise the version. No MPI. */
#pragma once

#include "base/base.h"

/* Of a function that the recorder seldom reaches, so that it costs its callers nothing. */
#define RARE __attribute__((cold, noinline))

#define TRACE_MAGIC "HEADWAY-TRACE\n"
#define TRACE_FILE_FORMAT "%s/rank-%d.trace"
#define TRACE_FILE_PATTERN "rank-+([0-9]).trace" /* for fnmatch, with FNM_EXTMATCH */

enum {
    TRACE_VERSION = 1,
    TRACE_MAGIC_BYTES = sizeof TRACE_MAGIC - 1, /* then the version, in two bytes */
    TRACE_BLOCK_HEADER_BYTES = 16,              /* the length, and the checksum */
    TRACE_BLOCK_BYTES = 1 << 16,
};

struct trace_header {
    int rank, ranks;
    uint64_t run;  /* random, and the same on every rank */
    uint64_t host; /* the same for ranks that shared one, and otherwise random */
    char library[128];
};

/* The number that starts a record. An event starts with TRACE_RECORD_EVENT + its call's number. */
enum { TRACE_RECORD_SITE, TRACE_RECORD_CALL, TRACE_RECORD_EVENT };

/* What a call does. The comments give the fields of struct trace_call that need a word. */
enum trace_op {
    TRACE_GAP,         /* takes time, and is not replayed */
    TRACE_OBSTACLE,    /* prevents a replay. number: enum trace_obstacle */
    TRACE_MARK,        /* number: the level of MPI_Pcontrol */
    TRACE_FINALIZE,    /* the last event of a whole trace */
    TRACE_POLL,        /* a test or probe that found nothing, or a run of them */
    TRACE_COMM_CREATE, /* list: see struct trace_group */
    TRACE_COMM_FREE,
    TRACE_WIN_CREATE, /* list: as above. number: the displacement unit */
    TRACE_WIN_FREE,

    TRACE_SEND,
    TRACE_SSEND,
    TRACE_BSEND,
    TRACE_RECV,
    TRACE_SENDRECV,
    TRACE_PSEND, /* number: partitions */
    TRACE_PRECV,
    TRACE_PROBE,
    TRACE_MPROBE, /* number: the message's */
    TRACE_MRECV,

    TRACE_START, /* list: requests */
    TRACE_WAIT,  /* list: a struct trace_completion for each request that completed */
    TRACE_PEEK,  /* MPI_Request_get_status found the request complete */
    TRACE_CANCEL,
    TRACE_REQUEST_FREE,
    TRACE_PREADY,   /* list: the first and last partition of each range */
    TRACE_PARRIVED, /* number: the partition */

    /* out.peer: the root, or 0. list: the bytes for each destination, `number` of them, and then
     * those from each source, where struct trace_shape has a list. On an intercommunicator, the
     * root has TRACE_IS_ROOT. The rest of its group has TRACE_NOBODY, and out.tag is 1 if their
     * count was not 0. */
    TRACE_BARRIER,
    TRACE_BCAST,
    TRACE_GATHER,
    TRACE_GATHERV,
    TRACE_SCATTER,
    TRACE_SCATTERV,
    TRACE_ALLGATHER,
    TRACE_ALLGATHERV,
    TRACE_ALLTOALL,
    TRACE_ALLTOALLV,
    TRACE_REDUCE,
    TRACE_ALLREDUCE,
    TRACE_SCAN,
    TRACE_EXSCAN,
    TRACE_REDUCE_SCATTER_BLOCK,
    TRACE_REDUCE_SCATTER,
    TRACE_NEIGHBOR_ALLGATHER,
    TRACE_NEIGHBOR_ALLGATHERV,
    TRACE_NEIGHBOR_ALLTOALL,
    TRACE_NEIGHBOR_ALLTOALLV,

    /* out: the origin's data. in: the target's, whose address is its displacement, and whose tag is
     * the datatype's own offset in bytes. number: the
     * address of the result of an atomic call. */
    TRACE_PUT,
    TRACE_GET,
    TRACE_ACCUMULATE,
    TRACE_GET_ACCUMULATE,
    TRACE_FETCH_AND_OP,
    TRACE_COMPARE_AND_SWAP,

    TRACE_FENCE,
    TRACE_WIN_POST, /* list: the group, as ranks of the window */
    TRACE_WIN_START,
    TRACE_WIN_COMPLETE,
    TRACE_WIN_WAIT,
    TRACE_LOCK, /* in.peer: the target, here and in the next three */
    TRACE_UNLOCK,
    TRACE_FLUSH,
    TRACE_FLUSH_LOCAL,
    TRACE_LOCK_ALL,
    TRACE_UNLOCK_ALL,
    TRACE_FLUSH_ALL,
    TRACE_FLUSH_LOCAL_ALL,
    TRACE_WIN_SYNC,
    TRACE_OPS
};

enum trace_form { TRACE_BLOCKING, TRACE_NONBLOCKING, TRACE_PERSISTENT, TRACE_FORMS };

enum trace_flag {
    TRACE_IN_PLACE = 1, /* also MPI_Sendrecv_replace */
    TRACE_REPLACE = 2,  /* the operation of an accumulate */
    TRACE_NO_OP = 4,
    TRACE_EXCLUSIVE = 8,
    TRACE_ALLOCATED = 16, /* the library allocated the window's memory */
    TRACE_NOCHECK = 32,   /* MPI's assertions */
    TRACE_NOSTORE = 64,
    TRACE_NOPUT = 128,
    TRACE_NOPRECEDE = 256,
    TRACE_NOSUCCEED = 512,
    TRACE_IS_ROOT = 1024, /* MPI_ROOT */
    TRACE_AWAITED = 2048, /* a test that ends polls, one of which was made from the same place */
};

enum trace_obstacle {
    TRACE_CALL_FAILED,
    TRACE_CONCURRENT,
    TRACE_UNKNOWN_HANDLE,
    TRACE_UNKNOWN_MATCH,
    TRACE_OBSTACLES
};

/* Peers that are not ranks. TRACE_ANY is also a tag. */
enum { TRACE_NOBODY = -1, TRACE_ANY = -2, TRACE_CANCELLED = -3 };

/* Communicators, windows, requests and messages are each numbered from 1, and a number is used
 * again once it is free. */
enum { TRACE_WORLD = 1, TRACE_SELF = 2, TRACE_HANDLES_MAX = 1 << 22 };

/* One side of a transfer. A blocking receive holds what it matched, any other what it asked for. */
struct trace_data {
    int64_t peer, tag, bytes;
    int64_t address;                   /* says which calls share a buffer */
    int64_t block_bytes, stride_bytes; /* both 0 if the data is contiguous */
};

struct trace_call {
    int64_t op, form, flags, site;
    int64_t object; /* the communicator, or the window */
    int64_t request, number;
    int64_t element_bytes; /* of a reduction or an atomic call */
    struct trace_data out, in;
    int64_t length; /* of the list */
    const int64_t *list;
};

enum { TRACE_CALL_WORDS = offsetof(struct trace_call, list) / sizeof(int64_t) };

/* The last three are what a receive matched. The source is TRACE_CANCELLED if a cancel worked. */
struct trace_completion {
    int64_t request, source, tag, bytes;
};

enum { TRACE_COMPLETION_WORDS = sizeof(struct trace_completion) / sizeof(int64_t) };

/* The list of a new communicator or window is these parts, each after its length. Members are
 * ranks of MPI_COMM_WORLD, and neighbours are ranks of the communicator. */
enum trace_part {
    TRACE_MEMBERS,
    TRACE_REMOTE_MEMBERS,
    TRACE_DIMENSIONS, /* of a Cartesian topology; negative where periodic */
    TRACE_SOURCES,    /* of any other topology */
    TRACE_DESTINATIONS,
    TRACE_PARTS
};

enum trace_topology { TRACE_NO_TOPOLOGY, TRACE_CARTESIAN, TRACE_GRAPH }; /* in `number` */

struct trace_group {
    const int64_t *values[TRACE_PARTS];
    int counts[TRACE_PARTS];
};

/* False if the list is not of that form. */
bool trace_group_of(const struct trace_call *call, struct trace_group *group);

/* How many blocks one side of a collective has, and on which ranks. */
enum trace_blocks { TRACE_NO_BLOCK, TRACE_ONE_BLOCK, TRACE_EQUAL_BLOCKS, TRACE_LISTED_BLOCKS };
enum trace_ranks { TRACE_ON_ALL, TRACE_ON_ROOT, TRACE_OFF_ROOT };

struct trace_shape {
    struct trace_side {
        enum trace_blocks blocks;
        enum trace_ranks ranks;
    } out, in;
    bool reduces, neighbors;
};

/* NULL unless the operation is a collective. */
const struct trace_shape *trace_shape_of(int64_t op);

/* A communicator, as one of its members sees it. */
struct trace_comm {
    int rank, size;
    int remote_size;           /* 0 unless it is an intercommunicator */
    int sources, destinations; /* its neighbours in a topology */
};

/* What one member sends and receives in a collective: the kind of blocks, and how many. */
struct trace_exchange {
    struct trace_share {
        enum trace_blocks blocks;
        int count;
    } out, in;
    bool is_root;
};

/* Reads the call's operation, flags and root. */
struct trace_exchange trace_exchange_of(const struct trace_call *call,
                                        const struct trace_comm *comm);

/* A loop that tests several requests also tests those that have already completed. */
static inline bool trace_found_nothing(const struct trace_call *call)
{
    return call->op == TRACE_POLL || (call->op == TRACE_WAIT && call->length == 0);
}

static inline bool trace_sends(int64_t op)
{
    return (op >= TRACE_SEND && op <= TRACE_BSEND) || op == TRACE_SENDRECV || op == TRACE_PSEND;
}

static inline bool trace_is_one_sided(int64_t op)
{
    return op >= TRACE_PUT && op <= TRACE_COMPARE_AND_SWAP;
}

/* Where a call was made: `addr2line -e MODULE OFFSET` gives the file and line. */
struct trace_site {
    char function[48], module[1024];
    int64_t offset;
};

/* Completes "the call ...". */
name_fn trace_obstacle_text;

/* Of one block. `previous` is the checksum of the block before it, or 0. */
uint64_t trace_checksum(uint64_t previous, const uint8_t *bytes, size_t count);
