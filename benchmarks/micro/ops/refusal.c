/* A library may refuse an operation when its request is created. */
#include <string.h>

#include "micro/ops/operation.h"

bool operation_accepted(struct run *run, int code)
{
    if (code != MPI_SUCCESS) {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        MPI_Error_string(code, text, &length);
        error_skip(run->error, "the library refused it: %.*s", (int)strcspn(text, "\n"), text);
    }
    return team_agree(run->team, run->error);
}
