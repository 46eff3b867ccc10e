/* Keeps a library over UCX's TCP or verbs from hanging in MPI_Finalize. There each rank waits for
 * its peers to answer a disconnection, and stops answering them once it has finished. Without the
 * handshake, the connections close when the worker is destroyed, after MPICH's last barrier. */
#include <stddef.h>

void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL;
}
