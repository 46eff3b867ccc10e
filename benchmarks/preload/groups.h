/* Describes communicators and windows: their members, and the calls that make and free them. */
#pragma once

#include <mpi.h>

#include "preload/handles.h"

void groups_start(void);

/* Each sets the draft's object. The first returns NULL if the communicator is not known. */
const struct handle *groups_use_comm(MPI_Comm comm);
void groups_use_window(MPI_Win window);

/* `model` has the same groups and topology, and may be asked while `made` is not yet ready. */
void groups_comm_created(MPI_Comm made, MPI_Comm model);
void groups_comm_freed(MPI_Comm comm);
void groups_window_created(MPI_Win window, MPI_Comm comm, int64_t unit_bytes, int flags);
void groups_window_freed(MPI_Win window);

/* Appends the group's members, as ranks of the window. */
void groups_append_ranks(MPI_Group group, MPI_Win window);
