/* headway-exec: becomes the user's program, with Headway's library preloaded. It uses no MPI. */
#include <elf.h>
#include <errno.h>
#include <getopt.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base.h"
#include "build_info.h"
#include "preload/variables.h"

#define LIBRARY "libheadway-preload.so"

static const char usage[] =
    "Runs an MPI program unmodified: records its MPI calls, moves its messages while it computes,\n"
    "or both. Put it before the program on every rank.\n\n"
    "  mpirun -n 4 headway-exec --record DIR PROGRAM [ARGUMENT...]\n"
    "  mpirun -n 4 headway-exec --progress thread PROGRAM [ARGUMENT...]\n\n"
    "  --record DIR       write a trace there, for headway report and headway-bench replay\n"
    "  --force            replace a trace that is there\n"
    "  --progress thread  have a helper thread make progress; it needs no spare core\n"
    "  --version\n";

PRINTF_LIKE(1) _Noreturn static void refuse(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "headway-exec: %s\n", message);
    exit(EXIT_REFUSED);
}

static char *join(const char *first, const char *between, const char *second)
{
    char *text;
    if (asprintf(&text, "%s%s%s", first, between, second) < 0)
        refuse("out of memory");
    return text;
}

static void set_joined(const char *name, const char *first, const char *between, const char *second)
{
    char *value = join(first, between, second);
    setenv(name, value, true);
    free(value);
}

static void prepend(const char *name, const char *value)
{
    const char *old = getenv(name);
    set_joined(name, value, old && *old ? ":" : "", old ? old : "");
}

/* The library lies beside this program in a build, and in ../lib/headway once installed. */
static void preload_library(void)
{
    char *home = realpath("/proc/self/exe", NULL);
    if (!home)
        refuse("cannot find its own file: %s", strerror(errno));
    *strrchr(home, '/') = '\0';
    setenv(VARIABLE_HOME, home, true);
    char *path = join(home, "/", LIBRARY);
    if (access(path, R_OK) != 0) {
        free(path);
        path = join(home, "/../lib/headway/", LIBRARY);
    }
    if (access(path, R_OK) != 0)
        refuse("found no " LIBRARY " in %s, or in ../lib/headway from there", home);
    if (strchr(path, ':'))
        refuse("cannot preload %s, whose path has a colon", path);

    /* A space ends a path in LD_PRELOAD, but not in LD_LIBRARY_PATH. */
    bool has_space = strchr(path, ' ');
    prepend("LD_PRELOAD", has_space ? LIBRARY : path);
    *strrchr(path, '/') = '\0';
    if (has_space)
        prepend("LD_LIBRARY_PATH", path);
    free(path);
    free(home);
}

static bool is_program(const char *path)
{
    struct stat status;
    return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* As launchers do: on the PATH, and then in the working directory. To be freed. */
static char *find_program(const char *name)
{
    const char *search = getenv("PATH");
    char *list = join(search ? search : "", ":", "."), *rest = list, *found = NULL;
    while (!strchr(name, '/') && rest && !found) {
        const char *directory = strsep(&rest, ":");
        char *path = join(*directory ? directory : ".", "/", name);
        if (is_program(path))
            found = path;
        else
            free(path);
    }
    free(list);
    return found ? found : join(name, "", "");
}

/* An ELF file that names no loader gets no preloaded library. */
static bool is_static(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    bool lacks_loader = fread(&header, sizeof header, 1, file) == 1 &&
                        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                        fseek(file, (long)header.e_phoff, SEEK_SET) == 0;
    for (int index = 0; lacks_loader && index < header.e_phnum; index++)
        lacks_loader = fread(&segment, sizeof segment, 1, file) == 1 && segment.p_type != PT_INTERP;
    fclose(file);
    return lacks_loader;
}

static void set_directory(const char *directory)
{
    /* The program may change its working directory. */
    char *here = *directory == '/' ? NULL : getcwd(NULL, 0);
    set_joined(VARIABLE_RECORD, here ? here : "", here ? "/" : "", directory);
    free(here);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"record", required_argument, NULL, 'r'},   {"force", no_argument, NULL, 'f'},
        {"progress", required_argument, NULL, 'p'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},        {0}};
    const char *directory = NULL, *progress = NULL;
    unsetenv(VARIABLE_FORCE);
    unsetenv(VARIABLE_RECORD);
    unsetenv(VARIABLE_THREAD);
    for (int option; (option = getopt_long(argc, argv, "+h", options, NULL)) >= 0;) {
        if (option == 'r')
            directory = optarg;
        else if (option == 'p')
            progress = optarg;
        else if (option == 'f')
            setenv(VARIABLE_FORCE, "1", true);
        else if (option == '?')
            refuse("see headway-exec --help");
        else
            return fputs(option == 'h' ? usage
                                       : "headway-exec " BUILD_VERSION " (" BUILD_COMMIT ")\n",
                         stdout) < 0;
    }
    if (progress && strcmp(progress, "thread") == 0)
        setenv(VARIABLE_THREAD, "1", true);
    else if (progress && strcmp(progress, "none") != 0)
        refuse("--progress takes 'thread' or 'none', not '%s'", progress);
    if (directory && (!*directory || *directory == '-' || optind == argc))
        refuse("needs a directory and a program: headway-exec --record DIR PROGRAM [ARGUMENT...]");
    if ((!directory && !progress) || optind == argc)
        refuse("needs --record DIR or --progress thread, and then a program");

    char *program = find_program(argv[optind]);
    if (is_static(program))
        refuse("%s is linked statically, so headway-exec cannot see its calls. Link it with MPI's "
               "shared library",
               program);
    char process[32];
    snprintf(process, sizeof process, "%ld", (long)getpid());
    setenv(VARIABLE_PROCESS, process, true);
    if (directory)
        set_directory(directory);
    preload_library();
    execvp(program, argv + optind);
    refuse("cannot run %s: %s", program, strerror(errno));
}
