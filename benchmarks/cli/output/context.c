#include "cli/output/context.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "build_info.h"
#include "cli/output/json.h"
#include "measure/pingpong.h"
#include "runtime/environment.h"
#include "runtime/hardware.h"
#include "runtime/host.h"
#include "runtime/library.h"
#include "runtime/topology.h"

struct placement_record {
    char host[72];
    int socket;
    struct hardware hardware; /* from the first rank of each node */
    int thread_count;
    struct thread_record {
        char name[16], cores[64];
    } threads[12];
};

/* As 0-3,8. */
static void format_cpus(const cpu_set_t *cpus, char *text, size_t size_bytes)
{
    size_t length = 0;
    for (int first = 0; first < CPU_SETSIZE && length < size_bytes; first++) {
        if (!CPU_ISSET(first, cpus))
            continue;
        int last = first;
        while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, cpus))
            last++;
        length += snprintf(text + length, size_bytes - length, last > first ? "%s%d-%d" : "%s%d",
                           length ? "," : "", first, last);
        first = last;
    }
}

static void record_thread(int thread_id, const cpu_set_t *cpus, void *context)
{
    struct placement_record *record = context;
    if (record->thread_count == COUNT_OF(record->threads))
        return;
    struct thread_record *thread = &record->threads[record->thread_count++];
    char *path = memory_format("/proc/self/task/%d/comm", thread_id), *name = host_read(path, "");
    snprintf(thread->name, sizeof thread->name, "%s",
             thread_id == getpid() ? "main"
             : name                ? name
                                   : "");
    format_cpus(cpus, thread->cores, sizeof thread->cores);
    free(name);
    free(path);
}

/* Rank 0 gets every rank's record. */
static struct placement_record *gather_placement(const struct team *world)
{
    struct placement_record mine = {.socket = topology_socket(world->cores.own)};
    if (world->node_rank == 0)
        mine.hardware = hardware_read();
    gethostname(mine.host, sizeof mine.host - 1);
    cores_each_thread(record_thread, &mine);
    struct placement_record *all = memory_new(world->rank == 0 ? world->size : 0, sizeof mine);
    MPI_Gather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, 0, world->control);
    return all;
}

static void write_hardware(struct json *json, const struct hardware *hardware)
{
    json_text(json, "cpu", hardware->cpu);
    json_number(json, "sockets", hardware->sockets);
    json_number(json, "cores", hardware->cores);
    json_open(json, "network_devices", '[');
    for (int index = 0; index < hardware->device_count; index++)
        json_text(json, NULL, hardware->devices[index]);
    json_close(json, ']');
}

/* In the order of "hosts". */
static void write_nodes(struct json *json, const struct team *world,
                        const struct placement_record *records)
{
    json_open(json, "node_hardware", '[');
    for (int node = 0; node < world->nodes; node++) {
        json_open(json, NULL, '{');
        write_hardware(json, &records[node_map_rank(&world->map, node, 0)].hardware);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_placement(struct json *json, const struct team *world,
                            const struct placement_record *records)
{
    json_open(json, "hosts", '[');
    for (int node = 0; node < world->nodes; node++)
        json_text(json, NULL, records[node_map_rank(&world->map, node, 0)].host);
    json_close(json, ']');
    json_open(json, "rank_sockets", '[');
    for (int rank = 0; rank < world->size; rank++)
        json_number(json, NULL, records[rank].socket);
    json_close(json, ']');
    json_open(json, "threads", '[');
    for (int rank = 0; rank < world->size; rank++) {
        for (int thread = 0; thread < records[rank].thread_count; thread++) {
            json_open(json, NULL, '{');
            json_number(json, "rank", rank);
            json_text(json, "host", records[rank].host);
            json_text(json, "name", records[rank].threads[thread].name);
            json_text(json, "cores", records[rank].threads[thread].cores);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
}

static void write_program(struct json *json, const struct launch *launch, char **command)
{
    char date[32], buffer[VALUE_TEXT_BYTES];
    time_t now = time(NULL);
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
    json_number(json, "format_version", FORMAT_VERSION);
    json_text(json, "version", BUILD_VERSION);
    json_text(json, "commit", BUILD_COMMIT);
    json_text(json, "date", date);
    json_open(json, "command", '[');
    for (; *command; command++)
        json_text(json, NULL, *command);
    json_close(json, ']');
#if defined(__GNUC__) && !defined(__clang__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER)
    json_text(json, "compiler", "GCC " __VERSION__);
#else
    json_text(json, "compiler", __VERSION__);
#endif
    json_text(json, "flags", BUILD_FLAGS);
    json_open(json, "settings", '{');
    for (int index = AXES; option_get(index); index++) {
        const struct option *option = option_get(index);
        if (option->default_text)
            json_text(json, option->name,
                      value_format(option, NULL, value_load(option, launch), true, buffer));
    }
    json_close(json, '}');
}

static void write_library(struct json *json, const struct identity *identity)
{
    int version, subversion;
    MPI_Get_version(&version, &subversion);
    char *standard = memory_format("%d.%d", version, subversion);
    char *name = library_name(library_version());
    json_text(json, "library", name);
    json_text(json, "label", identity->library);
    json_text(json, "library_version", library_version());
    json_text(json, "library_path", library_path());
    json_text(json, "mpi_standard", standard);
    json_text(json, "thread_level", identity->thread_level);
    json_text(json, "modules", getenv("LOADEDMODULES"));
    free(name);
    free(standard);
}

static void write_machine(struct json *json, const struct hardware *hardware)
{
    struct utsname system;
    uname(&system);
    json_text(json, "kernel", system.release);
    write_hardware(json, hardware);
}

static void write_environment(struct json *json)
{
    json_open(json, "environment", '{');
    for (char **assignment = environ; *assignment; assignment++) {
        if (!environment_is_recorded(*assignment))
            continue;
        int length = (int)strcspn(*assignment, "=");
        char *name = memory_format("%.*s", length, *assignment);
        json_text(json, name, *assignment + length + 1);
        free(name);
    }
    json_close(json, '}');
}

void context_write(FILE *file, const struct team *world, const struct identity *identity,
                   const struct launch *launch, char **command)
{
    struct pingpong pingpong = pingpong_measure(world);
    struct placement_record *placement = gather_placement(world);
    if (world->rank == 0) {
        struct json json = {.file = file};
        json_open(&json, NULL, '{');
        write_program(&json, launch, command);
        write_library(&json, identity);
        json_number(&json, "ranks", world->size);
        json_number(&json, "nodes", world->nodes);
        write_machine(&json, &placement[0].hardware);
        json_number(&json, "latency_us", pingpong.latency_us);
        json_number(&json, "bandwidth_mb_s", pingpong.bandwidth_mb_s);
        json_text(&json, "latency_path", path_name(pingpong.path));
        json_bool(&json, "shared_cores", world->any_shared_core);
        write_environment(&json);
        write_placement(&json, world, placement);
        write_nodes(&json, world, placement);
        json_close(&json, '}');
    }
    free(placement);
}
