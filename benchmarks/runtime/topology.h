/* Where a CPU lies. A core or a socket is named by the lowest CPU in it, or is -1 where the kernel
 * does not say. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

static inline int topology_lowest_in(int cpu, const char *list)
{
    char path[96], text[32] = "";
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/%s", cpu, list);
    FILE *file = fopen(path, "r");
    if (!file)
        return -1;
    long lowest = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : -1;
    fclose(file);
    return (int)lowest;
}

static inline int topology_core(int cpu)
{
    return topology_lowest_in(cpu, "thread_siblings_list");
}

static inline int topology_socket(int cpu)
{
    return topology_lowest_in(cpu, "core_siblings_list");
}
