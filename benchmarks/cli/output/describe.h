/* headway-bench describe: a trace as JSON, so that nothing else need parse its files. No MPI. */
#pragma once

/* Prints nothing unless every rank's file can be read. Returns NULL, or a message to be freed. */
char *describe_trace(const char *directory);
