/* Stands in for UCX: prints the thread mode of the first worker asked for, and ends the process. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

struct parameters {
    uint64_t field_mask;
    int thread_mode;
};

int ucp_worker_create(void *context, const struct parameters *parameters, void **worker)
{
    (void)context, (void)worker;
    dprintf(STDOUT_FILENO, "thread mode %d\n", parameters->thread_mode);
    _exit(0);
}
