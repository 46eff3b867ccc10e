/* Describes the calls that make, start, complete and free requests. */
#pragma once

#include <mpi.h>

#include "trace/format.h"

/* After the rest of the draft is filled. */
void requests_created(const MPI_Request *request, enum trace_form form);

/* The handles that a call may overwrite, and statuses for a caller that wants none. */
enum { REQUESTS_FEW = 16 };

struct saved_requests {
    int count;
    const MPI_Request *places;
    MPI_Request *handles;
    MPI_Status *statuses;
    void *allocated;
    MPI_Request few_handles[REQUESTS_FEW];
    MPI_Status few_statuses[REQUESTS_FEW];
};

/* Before the call. Returns the statuses to pass on. requests_release is due after it. */
MPI_Status *requests_save(struct saved_requests *saved, int count, const MPI_Request *places,
                          MPI_Status *statuses, bool ignores_statuses);
void requests_release(struct saved_requests *saved);

/* A wait or test: `count` requests completed, those at `indices`, or else the first ones. */
void requests_completed(const struct saved_requests *saved, bool found, int count,
                        const int *indices);
/* A wait or test that returned an error may still have freed some. */
void requests_failed(const struct saved_requests *saved);
void requests_freed(const struct saved_requests *saved);
void requests_started(const struct saved_requests *saved);
void requests_cancelled(const MPI_Request *request);
void requests_peeked(MPI_Request request, bool found, const MPI_Status *status);

/* Partitions: a range, a list, and a test of one. */
void requests_ready(MPI_Request request, int first, int last);
void requests_ready_list(MPI_Request request, int count, const int *partitions);
void requests_arrived(MPI_Request request, int partition, bool found);

/* Sets the peer, tag and bytes to what the status says was received. */
void requests_read_status(const MPI_Status *status, struct trace_data *data);
