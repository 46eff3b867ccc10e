/* Which MPI library this process has loaded. */
#pragma once

#include "base/base.h"

/* What MPI_Get_library_version says. */
const char *library_version(void);

/* A short name and version, such as "MPICH 4.0.2", from such a text. To be freed. */
char *library_name(const char *version);

/* The file that the library's code came from. */
const char *library_path(void);

/* Of an MPI_THREAD_ constant, and of the level that the library has granted. */
const char *library_thread_level_name(int level);
const char *library_thread_level(void);

/* MPI_TAG_UB. */
int library_largest_tag(void);

/* The first line of what the library says of an error code. It lasts until the next call. */
const char *library_error_text(int code);
