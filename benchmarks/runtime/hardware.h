/* What kind of node this is. */
#pragma once

/* Plain bytes, so that it can be sent to another rank. */
struct hardware {
    char cpu[96];
    int sockets, cores; /* of the whole node; 0 where the kernel does not say */
    int device_count;
    char devices[24][24]; /* RDMA adapters first, then as many network interfaces as fit */
};

struct hardware hardware_read(void);
