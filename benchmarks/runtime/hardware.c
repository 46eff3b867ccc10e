#include "runtime/hardware.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runtime/host.h"
#include "runtime/topology.h"

static void read_devices(struct hardware *hardware)
{
    glob_t found = {0};
    glob("/sys/class/{infiniband,cxi,net}/*", GLOB_BRACE, NULL, &found);
    hardware->device_count = MIN((int)found.gl_pathc, COUNT_OF(hardware->devices));
    for (int index = 0; index < hardware->device_count; index++)
        snprintf(hardware->devices[index], sizeof hardware->devices[index], "%s",
                 strrchr(found.gl_pathv[index], '/') + 1);
    globfree(&found);
}

struct hardware hardware_read(void)
{
    struct hardware hardware = {0};
    struct utsname system;
    uname(&system);
    char *model = host_read("/proc/cpuinfo", "model name");
    snprintf(hardware.cpu, sizeof hardware.cpu, "%s", model ? model : system.machine);
    free(model);
    for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
        hardware.sockets += topology_socket(cpu) == cpu;
        hardware.cores += topology_core(cpu) == cpu;
    }
    read_devices(&hardware);
    return hardware;
}
