/* The environment variables through which headway-exec instructs its library. */
#pragma once

#define VARIABLE_RECORD "HEADWAY_EXEC_RECORD" /* the trace's directory, as an absolute path */
#define VARIABLE_FORCE "HEADWAY_EXEC_FORCE"   /* set if a trace there is to be replaced */
#define VARIABLE_THREAD "HEADWAY_EXEC_THREAD" /* set for a helper thread */
#define VARIABLE_PROCESS                                                                           \
    "HEADWAY_EXEC_PROCESS"                /* the id of the process that headway-exec became        \
                                           */
#define VARIABLE_HOME "HEADWAY_EXEC_HOME" /* the directory of headway-exec and headway-bench */

enum { EXIT_REFUSED = 2 };
