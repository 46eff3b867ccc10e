/* Describes the calls that move data, and those that synchronise windows. */
#pragma once

#include <mpi.h>

#include "trace/format.h"

void describe_send(enum trace_op op, const void *buffer, int64_t count, MPI_Datatype type, int peer,
                   int tag, MPI_Comm comm);

/* `status` is NULL while the receive has not matched. */
void describe_receive(enum trace_op op, const void *buffer, int64_t count, MPI_Datatype type,
                      int peer, int tag, MPI_Comm comm, const MPI_Status *status);

/* `message` is NULL for a probe that matches none. */
void describe_probe(bool found, int peer, MPI_Comm comm, const MPI_Message *message,
                    const MPI_Status *status);
void describe_matched_receive(const void *buffer, int64_t count, MPI_Datatype type,
                              MPI_Message message);

/* One side of a collective, as the program gave it. Only what MPI says is significant is read. */
struct side {
    const void *buffer;
    int64_t count;
    MPI_Datatype type;
    const void *counts; /* of int, or of MPI_Count */
    size_t count_bytes;
    const MPI_Datatype *types;
};

void describe_collective(enum trace_op op, MPI_Comm comm, int root, const struct side *out,
                         const struct side *in);

void describe_operator(MPI_Op op);

void describe_origin(const void *buffer, int64_t count, MPI_Datatype type);
void describe_target(enum trace_op op, MPI_Win window, int peer, MPI_Aint displacement,
                     int64_t count, MPI_Datatype type);
/* After describe_target. */
void describe_atomic(MPI_Op op, const void *result);

void describe_epoch(enum trace_op op, MPI_Win window, int peer, int assertions);
