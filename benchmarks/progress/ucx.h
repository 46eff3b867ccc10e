/* Open MPI over UCX grants MPI_THREAD_SERIALIZED, but makes its UCX workers for one thread only: up
 * to 4.1.6 and 5.0.3, and for one-sided calls up to 5.0.9, even under MPI_THREAD_MULTIPLE (its
 * issues 12577 and 13347). A second thread may then corrupt messages, or fail an assertion of UCX.
 *
 * So Headway defines ucp_worker_create, and asks there for what later versions ask for. */
#pragma once

/* From now on, workers are made for threads that take turns. Call it before MPI starts. */
void ucx_serialize_workers(void);
