#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>

static void record(struct error *error, enum status status, const char *format, va_list values)
{
    if (error->status != STATUS_OK)
        return;
    error->status = status;
    vsnprintf(error->reason, sizeof error->reason, format, values);
}

bool error_skip(struct error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    record(error, STATUS_SKIPPED, format, values);
    va_end(values);
    return false;
}

bool error_fail(struct error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    record(error, STATUS_FAILED, format, values);
    va_end(values);
    return false;
}

const char *error_status_name(int index)
{
    static const char *const names[] = {"ok", "skipped", "failed"};
    return NAME_AT(names, index);
}
