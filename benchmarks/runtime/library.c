#include "runtime/library.h"

#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

#include "base/memory.h"

const char *library_version(void)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return version;
}

char *library_name(const char *version)
{
    /* MPICH comes last, since the libraries that derive from it mention it. */
    static const struct {
        const char *marker, *name;
    } known[] = {
        {"Open MPI", "Open MPI"}, {"Intel(R) MPI", "Intel MPI"}, {"CRAY MPICH", "Cray MPICH"},
        {"MVAPICH2", "MVAPICH2"}, {"MVAPICH", "MVAPICH"},        {"MPICH", "MPICH"},
    };
    for (int index = 0; index < COUNT_OF(known); index++) {
        const char *text = strstr(version, known[index].marker);
        if (!text)
            continue;
        text += strlen(known[index].marker);
        text += strcspn(text, "0123456789");
        return memory_format("%s %.*s", known[index].name, (int)strcspn(text, ", \t\n"), text);
    }
    return memory_format("%.*s", (int)MIN(strcspn(version, ",\n"), 60), version);
}

const char *library_path(void)
{
    /* The PMPI name, since a preloaded layer may define the other. */
    Dl_info info;
    void *symbol = dlsym(RTLD_DEFAULT, "PMPI_Get_library_version");
    return symbol && dladdr(symbol, &info) ? info.dli_fname : NULL;
}

const char *library_thread_level_name(int level)
{
    return level == MPI_THREAD_SINGLE       ? "single"
           : level == MPI_THREAD_FUNNELED   ? "funneled"
           : level == MPI_THREAD_SERIALIZED ? "serialized"
                                            : "multiple";
}

const char *library_thread_level(void)
{
    int level;
    MPI_Query_thread(&level);
    return library_thread_level_name(level);
}

int library_largest_tag(void)
{
    int *largest, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&largest, &found);
    return *largest;
}

const char *library_error_text(int code)
{
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    text[strcspn(text, "\n")] = '\0';
    return text;
}
