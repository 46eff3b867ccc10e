#include "preload/session.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"
#include "preload/assist.h"
#include "preload/closing.h"
#include "preload/groups.h"
#include "preload/recorder.h"
#include "preload/ticks.h"
#include "preload/variables.h"
#include "runtime/environment.h"
#include "runtime/library.h"

static struct {
    bool is_prepared, assists, is_recording;
    time_t loaded_s;
    char directory[PATH_MAX];
} session;

/* The MPI library that a loaded object uses, by a symbol that no layer defines. */
static const char *library_of(const char *object)
{
    void *handle = dlopen(object, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return NULL;
    Dl_info info;
    void *symbol = dlsym(handle, "PMPI_Get_library_version");
    dlclose(handle);
    return symbol && dladdr(symbol, &info) ? info.dli_fname : NULL;
}

/* Handles have another size in another library, so no call could even be passed on. */
static void refuse_other_library(void)
{
    Dl_info info;
    struct link_map *object;
    dladdr1(&session, &info, (void **)&object, RTLD_DL_LINKMAP);
    const char *own = library_of(object->l_name);
    for (; own && object; object = object->l_next) {
        const char *other = library_of(object->l_name);
        if (!other || strcmp(other, own) == 0)
            continue;
        /* Only rank 0 fails: a launcher that saw another rank fail might kill it too soon. */
        if (environment_launcher().rank != 0)
            _exit(EXIT_SUCCESS);
        fprintf(stderr,
                "headway-exec: %s uses another MPI library, %s, than this headway-exec, which was "
                "built for %s. Build Headway with the program's mpicc\n",
                program_invocation_short_name, other, own);
        _exit(EXIT_REFUSED);
    }
}

bool session_prepare(void)
{
    const char *directory = getenv(VARIABLE_RECORD);
    if (session.is_prepared || (!directory && !getenv(VARIABLE_THREAD)))
        return false;
    session.is_prepared = true;
    refuse_other_library();
    snprintf(session.directory, sizeof session.directory, "%s", directory ? directory : "");
    session.assists = getenv(VARIABLE_THREAD);
    /* What the program starts from now on is no part of this job. */
    unsetenv(VARIABLE_RECORD);
    unsetenv(VARIABLE_THREAD);
    return true;
}

bool session_assists(void)
{
    return session.assists;
}

/* Whether the directory holds a trace. Other files there are never touched. */
static bool find_trace(const char *path, bool removes)
{
    DIR *directory = opendir(path);
    bool found = false;
    for (struct dirent *entry; directory && (removes || !found) && (entry = readdir(directory));) {
        if (fnmatch(TRACE_FILE_PATTERN, entry->d_name, FNM_EXTMATCH) != 0)
            continue;
        found = true;
        if (removes)
            unlinkat(dirfd(directory), entry->d_name, 0);
    }
    if (directory)
        closedir(directory);
    return found;
}

static int create_file(int rank, bool replaces)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, TRACE_FILE_FORMAT, session.directory, rank);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (replaces ? O_TRUNC : O_EXCL), 0666);
}

/* Ends the job if the directory is taken. */
static struct trace_header agree_on_header(void)
{
    struct trace_header header = {0};
    PMPI_Comm_rank(MPI_COMM_WORLD, &header.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &header.ranks);
    bool is_root = header.rank == 0, replaces = getenv(VARIABLE_FORCE);
    struct {
        uint64_t run, exists;
    } shared = {random_mix(ticks_now_ns()) ^ getpid(),
                is_root && find_trace(session.directory, replaces) && !replaces};
    PMPI_Bcast(&shared, sizeof shared, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (shared.exists) {
        if (is_root)
            fprintf(stderr,
                    "headway-exec: %s holds a trace; choose another directory, or replace it with "
                    "--force\n",
                    session.directory);
        PMPI_Finalize();
        _exit(is_root ? EXIT_REFUSED : EXIT_SUCCESS);
    }

    header.run = shared.run;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    header.host = trace_checksum(header.run, (const uint8_t *)host, strlen(host));
    char *library = library_name(library_version());
    snprintf(header.library, sizeof header.library, "%s", library);
    free(library);
    return header;
}

static bool open_trace(const struct trace_header *header)
{
    ticks_calibrate();
    /* This is also the common start of every rank's first gap. */
    int file = create_file(header->rank, getenv(VARIABLE_FORCE)), error = file < 0 ? errno : 0,
        worst;
    PMPI_Allreduce(&error, &worst, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (!worst)
        recorder_open(file, header);
    else if (file >= 0)
        close(file);
    if (worst && header->rank == 0)
        fprintf(stderr,
                "headway-exec: cannot write a trace in %s: %s. The program runs on unrecorded\n",
                session.directory, strerror(worst));
    return !worst;
}

void session_start(int level)
{
    struct trace_header header = *session.directory ? agree_on_header() : (struct trace_header){0};
    if (session.assists)
        assist_start(level);
    groups_start();
    session.is_recording = *session.directory && open_trace(&header);
    recorder_start(level == MPI_THREAD_MULTIPLE);
}

void session_finish(const void *caller)
{
    bool was_recording = session.is_recording;
    session.is_recording = false;
    struct recording recording = was_recording ? recorder_close(caller) : (struct recording){0};
    recorder_stop();
    assist_finish();
    if (was_recording)
        closing_print(session.directory, &recording);
}

__attribute__((constructor)) static void at_load(void)
{
    session.loaded_s = time(NULL);
}

/* As when the program is a script, and a child of it called MPI. */
static bool has_new_trace(const char *directory)
{
    char path[PATH_MAX + 32];
    struct stat status;
    snprintf(path, sizeof path, TRACE_FILE_FORMAT, directory, 0);
    return stat(path, &status) == 0 && status.st_mtime >= session.loaded_s;
}

static bool had_child(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_CHILDREN, &usage) == 0 && usage.ru_maxrss > 0;
}

__attribute__((destructor)) static void at_exit(void)
{
    recorder_flush();
    const char *directory = getenv(VARIABLE_RECORD), *process = getenv(VARIABLE_PROCESS);
    if (!process || strtol(process, NULL, 10) != getpid() || environment_launcher().rank != 0)
        return;
    /* Without a trace, nothing shows whether a script's child was helped. */
    bool is_unused =
        directory ? !has_new_trace(directory) : getenv(VARIABLE_THREAD) && !had_child();
    if (is_unused)
        fprintf(stderr,
                "headway-exec: %s: %s never called MPI_Init, or has its MPI library linked in "
                "statically\n",
                directory ? "nothing was recorded" : "no helper thread ran",
                program_invocation_short_name);
}
