/* The exported symbols of the calls that are recorded, and of those that start and end MPI. */

/* Libraries disagree on whether the arrays of these are const, so their declarations are set aside.
 */
#define MPI_Request_get_status_all library_status_all
#define PMPI_Request_get_status_all library_profiled_status_all
#define MPI_Request_get_status_any library_status_any
#define PMPI_Request_get_status_any library_profiled_status_any
#define MPI_Request_get_status_some library_status_some
#define PMPI_Request_get_status_some library_profiled_status_some
#define MPI_Pready_list library_pready_list
#define PMPI_Pready_list library_profiled_pready_list
#include <mpi.h>
#undef MPI_Request_get_status_all
#undef PMPI_Request_get_status_all
#undef MPI_Request_get_status_any
#undef PMPI_Request_get_status_any
#undef MPI_Request_get_status_some
#undef PMPI_Request_get_status_some
#undef MPI_Pready_list
#undef PMPI_Pready_list

#include "preload/assist.h"
#include "preload/datatypes.h"
#include "preload/describe.h"
#include "preload/groups.h"
#include "preload/nesting.h"
#include "preload/parameters.h"
#include "preload/recorder.h"
#include "preload/requests.h"
#include "preload/session.h"
#include "runtime/mpi4.h"

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */

#define STUB(symbol, Name, declared, ...)                                                          \
    EXPORTED int symbol declared                                                                   \
    {                                                                                              \
        static struct next next = {.name = #symbol};                                               \
        return wrap_##Name(__VA_ARGS__, &next, __builtin_return_address(0));                       \
    }

/* Both symbols, and the head of the function that they share. The program's arguments come first,
 * so that they stay in their registers. */
#define WRAPPER(Name, declared, ...)                                                               \
    __attribute__((noinline)) static int wrap_##Name(UNPACK declared, struct next *next,           \
                                                     const void *caller);                          \
    STUB(Name, Name, declared, __VA_ARGS__)                                                        \
    STUB(P##Name, Name, declared, __VA_ARGS__)                                                     \
    static int wrap_##Name(UNPACK declared, struct next *next,                                     \
                           __attribute__((unused)) const void *caller)

#define RECORDED(Name, parameters, may_fail, before, after)                                        \
    WRAPPER(Name, (DECLARE parameters), UNPACK parameters)                                         \
    {                                                                                              \
        struct visit visit;                                                                        \
        if (!recorder_enter(&visit))                                                               \
            return NEXT(Name, next) parameters;                                                    \
        const struct saved_requests *awaited = NULL;                                               \
        before;                                                                                    \
        int code = NEXT(Name, next) parameters;                                                    \
        if (recorder_describe(&visit, code, may_fail)) {                                           \
            after;                                                                                 \
        } else if (awaited) {                                                                      \
            requests_failed(awaited);                                                              \
        }                                                                                          \
        recorder_leave(&visit, #Name, caller);                                                     \
        return code;                                                                               \
    }

/* The rows of calls.def. They pass their last arguments on in brackets, which hold commas. */
#define NAMED(Name, parameters, may_fail, before, after)                                           \
    RECORDED(Name, parameters, may_fail, UNPACK before, UNPACK after)
#define CALL(Name, parameters, before, ...)                                                        \
    NAMED(SIZED(Name), parameters, false, (before), (__VA_ARGS__))
#define GAP(Name, parameters) NAMED(SIZED(Name), parameters, true, (), ())
#define NONBLOCKING(Name, parameters, ...)                                                         \
    CALL(Name, (UNPACK parameters, request), , __VA_ARGS__;                                        \
         requests_created(request, TRACE_NONBLOCKING))
#if defined(MPI4_HAS_PARTITIONED)
#define PERSISTENT_NAME(Name) SIZED(Name##_init)
#elif defined(MPI4_PERSISTENT)
#define PERSISTENT_NAME(Name) MPI4_PERSISTENT(Name)
#endif
#ifdef PERSISTENT_NAME
#define PERSISTENT(Name, parameters, ...)                                                          \
    NAMED(PERSISTENT_NAME(Name), (UNPACK parameters, info, request), false, (),                    \
          (__VA_ARGS__; requests_created(request, TRACE_PERSISTENT)))
#else
#define PERSISTENT(...)
#endif
#define FORMS(Name, Iname, parameters, ...)                                                        \
    CALL(Name, parameters, , __VA_ARGS__)                                                          \
    NONBLOCKING(Iname, parameters, __VA_ARGS__) PERSISTENT(Name, parameters, __VA_ARGS__)

/* What a row may do before its call. */
#define NEED_STATUS                                                                                \
    MPI_Status own;                                                                                \
    status = status == MPI_STATUS_IGNORE ? &own : status
#define SAVE(Type, pointer, null) Type old = pointer ? *pointer : null
#define SAVED __attribute__((cleanup(requests_release))) struct saved_requests saved
#define SAVE_HANDLES(count)                                                                        \
    SAVED;                                                                                         \
    requests_save(&saved, count, request, NULL, false)
#define SAVE_REQUESTS(count, ignore)                                                               \
    SAVED;                                                                                         \
    awaited = &saved;                                                                              \
    status = requests_save(&saved, count, request, status, status == ignore)

#define SIZED(Name) MPI_##Name
#define COUNT int
#define DISPLACEMENT int
#include "preload/calls.def"

#if MPI_VERSION >= 4
#undef SIZED
#undef COUNT
#undef DISPLACEMENT
#define LARGE_COUNTS
#define SIZED(Name) MPI_##Name##_c
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#include "preload/calls.def" /* NOLINT(readability-duplicate-include) */
#endif

/* `wanted` is negative for MPI_Init. */
static int start(struct next *next, int *argc, char ***argv, int wanted, int *granted)
{
    int code = NEXT(MPI_Init_thread,
                    next)(argc, argv, session_assists() ? assist_prepare(wanted) : wanted, granted);
    if (code == MPI_SUCCESS) {
        session_start(*granted);
        assist_correct_level(granted);
    }
    return code;
}

static int initialize(struct next *plain, struct next *threaded, int *argc, char ***argv)
{
    bool is_outermost = session_prepare();
    if (is_outermost && session_assists())
        return start(threaded, argc, argv, -1, &(int){0});
    int code = NEXT(MPI_Init, plain)(argc, argv);
    int level;
    if (is_outermost && code == MPI_SUCCESS && PMPI_Query_thread(&level) == MPI_SUCCESS)
        session_start(level);
    return code;
}

EXPORTED int MPI_Init(int *argc, char ***argv)
{
    return initialize(&(struct next){.name = "MPI_Init"}, &(struct next){.name = "MPI_Init_thread"},
                      argc, argv);
}

EXPORTED int PMPI_Init(int *argc, char ***argv)
{
    return initialize(&(struct next){.name = "PMPI_Init"},
                      &(struct next){.name = "PMPI_Init_thread"}, argc, argv);
}

WRAPPER(MPI_Init_thread, (int *argc, char ***argv, int wanted, int *granted), argc, argv, wanted,
        granted)
{
    return session_prepare() ? start(next, argc, argv, wanted, granted)
                             : NEXT(MPI_Init_thread, next)(argc, argv, wanted, granted);
}

WRAPPER(MPI_Query_thread, (int *level), level)
{
    int code = NEXT(MPI_Query_thread, next)(level);
    if (code == MPI_SUCCESS)
        assist_correct_level(level);
    return code;
}

static int finalize(struct next *next, const void *caller)
{
    session_finish(caller);
    return NEXT(MPI_Finalize, next)();
}

EXPORTED int MPI_Finalize(void)
{
    return finalize(&(struct next){.name = "MPI_Finalize"}, __builtin_return_address(0));
}

EXPORTED int PMPI_Finalize(void)
{
    return finalize(&(struct next){.name = "PMPI_Finalize"}, __builtin_return_address(0));
}

WRAPPER(MPI_Abort, (MPI_Comm comm, int code), comm, code)
{
    assist_hold();
    recorder_flush();
    return NEXT(MPI_Abort, next)(comm, code);
}

WRAPPER(MPI_Type_free, (MPI_Datatype * type), type)
{
    struct helper *helper = assist_hold();
    if (type)
        datatypes_forget(*type);
    int code = NEXT(MPI_Type_free, next)(type);
    if (helper)
        helper_release(helper);
    return code;
}

static int mark(int (*next)(int, ...), const void *caller, int level)
{
    struct visit visit;
    if (!recorder_enter(&visit))
        return next(level);
    int code = next(level);
    recorder_describe(&visit, code, true);
    draft.op = TRACE_MARK;
    draft.number = level;
    recorder_leave(&visit, "MPI_Pcontrol", caller);
    return code;
}

EXPORTED int MPI_Pcontrol(const int level, ...)
{
    static struct next next = {.name = "MPI_Pcontrol"};
    return mark(nesting_next(&next), __builtin_return_address(0), level);
}

EXPORTED int PMPI_Pcontrol(const int level, ...)
{
    static struct next next = {.name = "PMPI_Pcontrol"};
    return mark(nesting_next(&next), __builtin_return_address(0), level);
}

/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
