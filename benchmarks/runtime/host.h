/* Facts about this node. */
#pragma once

#include "base/base.h"

/* The value on the first line of the file that starts with the key, to be freed.
 * An empty key gives the whole first line. NULL if there is none. */
char *host_read(const char *path, const char *key);

/* Memory that can still be used without swapping or passing the job's cgroup limit. */
double host_free_bytes(void);

/* Memory that this process can still take under `ulimit -v` and `ulimit -d`. */
double host_process_free_bytes(void);

/* How often the calling thread has touched a page that was not mapped. */
int64_t host_page_faults(void);

/* The largest cache that a CPU uses. Its size is 0 if the system does not say. */
struct host_cache {
    size_t size_bytes;
    int first_cpu; /* of those that share it */
};

struct host_cache host_last_cache(int cpu);

/* Removes the bytes from every cache of the node. */
extern const bool host_can_evict;
void host_evict(const void *address, size_t size_bytes);
