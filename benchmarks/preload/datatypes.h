/* Summarises a datatype as equal blocks at equal distances. */
#pragma once

#include <mpi.h>

#include "trace/format.h"

/* Fills the bytes, address and layout of `count` elements at `buffer`. Returns one's size. */
int64_t datatypes_describe(struct trace_data *data, const void *buffer, int64_t count,
                           MPI_Datatype type);

/* The library may give the handle to another type. */
void datatypes_forget(MPI_Datatype type);
