/* Where a rank's partners are. Paths combine with |. */
#pragma once

#include "base/base.h"

enum path { PATH_NONE, PATH_ON_NODE, PATH_OFF_NODE, PATH_MIXED = PATH_ON_NODE | PATH_OFF_NODE };

/* NULL for PATH_NONE. */
static inline const char *path_name(enum path path)
{
    static const char *const names[] = {NULL, "on-node", "off-node", "mixed"};
    return names[path];
}
