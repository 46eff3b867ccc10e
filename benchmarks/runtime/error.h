/* Why something could not run, or went wrong. A zeroed error means that all is well. */
#pragma once

#include "base/base.h"

/* In order of severity. */
enum status { STATUS_OK, STATUS_SKIPPED, STATUS_FAILED };

struct error {
    enum status status;
    char reason[256];
};

/* Skipped: it cannot run here. Failed: it ran, and was wrong. The first reason stays. Both return
 * false. */
bool error_skip(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool error_fail(struct error *error, const char *format, ...) PRINTF_LIKE(2);

name_fn error_status_name;
