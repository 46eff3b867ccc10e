#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "build_info.h"
#include "cli/input/combination.h"
#include "cli/input/names.h"
#include "cli/input/plan.h"
#include "cli/input/registry.h"
#include "cli/launch.h"
#include "cli/output/columns.h"
#include "cli/output/describe.h"
#include "cli/output/help.h"

static bool has_argument(int argc, char **argv, const char *wanted)
{
    for (int index = 1; index < argc; index++)
        if (strcmp(argv[index], wanted) == 0)
            return true;
    return false;
}

/* Handles help, --version and list. Returns false for any other command. */
static bool print_information(int argc, char **argv)
{
    bool help = argc == 1 || has_argument(argc, argv, "--help") || has_argument(argc, argv, "-h") ||
                strcmp(argv[1], "help") == 0;
    bool version = has_argument(argc, argv, "--version");
    bool list = argc > 1 && strcmp(argv[1], "list") == 0;
    if (!launch_is_root())
        return help || version || list;

    int benchmark = argc > 1 ? names_find(registry_name, argv[1]) : -1;
    if (help && benchmark >= 0)
        help_benchmark(registry_get(benchmark));
    else if (help)
        help_usage();
    else if (version)
        puts("headway-bench " BUILD_VERSION " (" BUILD_COMMIT ")");
    else if (list && has_argument(argc, argv, "--json"))
        help_list_json();
    else if (list)
        help_list();
    return help || version || list;
}

static bool print_point(void *context, int64_t index, const struct point *point,
                        const struct error *skip)
{
    const struct identity *identity = context;
    struct row row = {identity, index, point, *skip, NULL};
    combination_check_scale(point, identity->ranks, &row.error);
    columns_write(stdout, &row, CSV_PLAN);
    return true;
}

static int print_plan(struct request *request)
{
    struct plan_summary summary;
    char *error = NULL;
    if (request->launch.ranks)
        error = request_set_ranks(request, (int)request->launch.ranks);
    else if (request->each_pair)
        error = memory_format("--plan with --pair each needs --ranks");
    if (error || (error = plan_summarize(request, &summary)) ||
        (error = request_check_texts(request)))
        return launch_report_bad_input(error);
    if (!launch_is_root())
        return EXIT_SUCCESS;

    launch_warn_of_unused(request, &summary);
    struct identity identity = {.benchmark = request->benchmark,
                                .ranks = (int)request->launch.ranks};
    columns_write(stdout, &(struct row){.identity = &identity, .point = &summary.first},
                  CSV_PLAN | CSV_HEADER);
    plan_walk(request, print_point, &identity);
    return EXIT_SUCCESS;
}

static int describe(int argc, char **argv)
{
    char *error = NULL;
    if (argc != 3)
        error = memory_format("describe takes one argument, the directory of a trace");
    else if (launch_is_root())
        error = describe_trace(argv[2]);
    return error ? launch_report_bad_input(error) : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (print_information(argc, argv))
        return EXIT_SUCCESS;
    if (strcmp(argv[1], "describe") == 0)
        return describe(argc, argv);

    struct request request;
    char *error = request_parse(&request, argc - 1, argv + 1);
    int status;
    if (error) {
        status = launch_report_bad_input(error);
    } else {
        status = request.launch.plan ? print_plan(&request) : launch_run(&request, argc, argv);
    }
    request_free(&request);
    return status;
}
