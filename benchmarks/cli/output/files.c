#include "cli/output/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static bool is_regular(const struct output *output, struct stat *status)
{
    return output->file && fstat(fileno(output->file), status) == 0 && S_ISREG(status->st_mode);
}

/* Leaves the contents alone, since a later output may yet be refused. */
static char *open_output(struct output *output, char *path, bool force)
{
    output->path = path;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    output->created = descriptor >= 0;
    if (descriptor < 0 && errno == EEXIST)
        descriptor = open(path, O_WRONLY | O_CLOEXEC);
    output->file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!output->file)
        return memory_format("cannot write %s: %s", path, strerror(errno));

    struct stat status;
    if (!force && is_regular(output, &status) && status.st_size > 0)
        return memory_format("%s exists; choose another name, or replace it with --force", path);
    return NULL;
}

static char *path_beside(const char *csv, const char *ending)
{
    int length = (int)strlen(csv);
    if (length > 4 && strcasecmp(csv + length - 4, ".csv") == 0)
        length -= 4;
    return memory_format("%.*s.%s", length, csv, ending);
}

static char *open_all(struct output outputs[OUTPUTS], const struct launch *launch, bool has_sites)
{
    struct stat status[OUTPUTS];
    char *error = NULL;
    if (launch->csv)
        error = open_output(&outputs[OUTPUT_CSV], memory_format("%s", launch->csv), launch->force);
    /* A pipe or a device gets no context file, which needs a path beside the CSV. */
    if (!error && launch->csv && is_regular(&outputs[OUTPUT_CSV], &status[OUTPUT_CSV])) {
        error = open_output(&outputs[OUTPUT_CONTEXT], path_beside(launch->csv, "context.json"),
                            launch->force);
        if (!error && has_sites)
            error = open_output(&outputs[OUTPUT_SITES], path_beside(launch->csv, "sites.csv"),
                                launch->force);
    }
    if (!error && launch->raw)
        error = open_output(&outputs[OUTPUT_RAW], memory_format("%s", launch->raw), launch->force);
    if (error || !is_regular(&outputs[OUTPUT_RAW], &status[OUTPUT_RAW]))
        return error;
    for (int other = 0; other < OUTPUT_RAW; other++)
        if (is_regular(&outputs[other], &status[other]) &&
            status[other].st_dev == status[OUTPUT_RAW].st_dev &&
            status[other].st_ino == status[OUTPUT_RAW].st_ino)
            return memory_format("--raw and --csv would both write %s", launch->raw);
    return NULL;
}

char *outputs_open(struct output outputs[OUTPUTS], const struct launch *launch, bool has_sites)
{
    char *error = open_all(outputs, launch, has_sites);
    for (struct output *output = outputs; output < outputs + OUTPUTS; output++) {
        struct stat status;
        if (error && output->created)
            unlink(output->path);
        if (!error && is_regular(output, &status) && ftruncate(fileno(output->file), 0) != 0)
            error = memory_format("cannot replace %s: %s", output->path, strerror(errno));
    }
    return error;
}

void output_flush(const struct output *output)
{
    /* NFS sends a file's data to its server when any descriptor of it is closed. Unlike fsync, that
     * does not make every row wait for a local disk. */
    if (fflush(output->file) != 0 || ferror(output->file) || close(dup(fileno(output->file))) != 0)
        fatal("cannot write %s: %s", output->path, strerror(errno));
}

void outputs_close(struct output outputs[OUTPUTS])
{
    for (struct output *output = outputs; output < outputs + OUTPUTS; output++) {
        if (output->file && fclose(output->file) != 0)
            fatal("cannot write %s: %s", output->path, strerror(errno));
        free(output->path);
    }
}
