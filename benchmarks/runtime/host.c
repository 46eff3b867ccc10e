#include "runtime/host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

/* What follows the first occurrence of the marker, to the end of its line. */
static char *read_after(const char *path, const char *marker, bool at_line_start)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    char *line = NULL, *found = NULL;
    size_t capacity = 0;
    while (!found && getline(&line, &capacity, file) > 0) {
        const char *text = strstr(line, marker);
        if (!text || (at_line_start && text != line))
            continue;
        text += strlen(marker);
        text += strspn(text, " \t:");
        found = memory_format("%.*s", (int)strcspn(text, "\n"), text);
    }
    free(line);
    fclose(file);
    return found;
}

char *host_read(const char *path, const char *key)
{
    return read_after(path, key, true);
}

static double read_number(const char *directory, const char *name, const char *key, double absent)
{
    char *path = memory_format("%s/%s", directory, name), *text = host_read(path, key), *end = text;
    double number = text ? strtod(text, &end) : 0;
    if (end == text)
        number = absent;
    free(text);
    free(path);
    return number;
}

/* A scheduler limits a job through a cgroup, and any ancestor of it may hold the limit. */
static double cgroup_free_bytes(const char *marker, const char *root, const char *limit,
                                const char *anonymous, const char *shared)
{
    char *group = read_after("/proc/self/cgroup", marker, false);
    if (!group)
        return INFINITY;
    double free_bytes = INFINITY;
    for (char *slash = strchr(group, '\0'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        char *directory = memory_format("%s%s", root, group);
        double used_bytes = read_number(directory, "memory.stat", anonymous, 0) +
                            read_number(directory, "memory.stat", shared, 0);
        free_bytes = fmin(free_bytes, read_number(directory, limit, "", INFINITY) - used_bytes);
        free(directory);
    }
    free(group);
    return free_bytes;
}

double host_free_bytes(void)
{
    double v2_bytes = cgroup_free_bytes("0::", "/sys/fs/cgroup", "memory.max", "anon ", "shmem ");
    double v1_bytes = cgroup_free_bytes(":memory:", "/sys/fs/cgroup/memory",
                                        "memory.limit_in_bytes", "total_rss ", "total_shmem ");
    return fmin(read_number("/proc", "meminfo", "MemAvailable", INFINITY) * KIB,
                fmin(v1_bytes, v2_bytes));
}

static double limit_free_bytes(int resource, const char *used_key)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - read_number("/proc/self", "status", used_key, 0) * KIB;
}

double host_process_free_bytes(void)
{
    return fmin(limit_free_bytes(RLIMIT_AS, "VmSize"), limit_free_bytes(RLIMIT_DATA, "VmData"));
}

int64_t host_page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

struct host_cache host_last_cache(int cpu)
{
    struct host_cache largest = {0};
    for (int index = 0; index < 5; index++) {
        char *cache = memory_format("/sys/devices/system/cpu/cpu%d/cache/index%d", cpu, index);
        size_t size_bytes = (size_t)(read_number(cache, "size", "", 0) * KIB);
        int first_cpu = (int)read_number(cache, "shared_cpu_list", "", 0);
        if (size_bytes > largest.size_bytes)
            largest = (struct host_cache){size_bytes, first_cpu};
        free(cache);
    }
    return largest;
}

#if defined(__x86_64__) || defined(__aarch64__) || defined(__powerpc64__)
const bool host_can_evict = true;
#else
const bool host_can_evict = false;
#endif

static inline void evict_line(const char *line)
{
#if defined(__x86_64__)
    /* clflushopt. Processors that lack it ignore the prefix and run clflush. */
    __asm__ volatile(".byte 0x66; clflush %0" ::"m"(*line));
#elif defined(__aarch64__)
    __asm__ volatile("dc civac, %0" ::"r"(line) : "memory");
#elif defined(__powerpc64__)
    __asm__ volatile("dcbf 0, %0" ::"r"(line) : "memory");
#else
    (void)line;
#endif
}

void host_evict(const void *address, size_t size_bytes)
{
    const size_t line_bytes = 64;
    for (size_t offset = 0; offset < size_bytes; offset += line_bytes)
        evict_line((const char *)address + offset);
    if (size_bytes > 0)
        evict_line((const char *)address + size_bytes - 1);
}
