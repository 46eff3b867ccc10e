#include "cli/output/describe.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cli/output/json.h"
#include "trace/profile.h"
#include "trace/reader.h"

enum { TIMELINE_RANKS = 16, TIMELINE_CALLS = 200 };

struct description {
    struct json json;
    struct trace_header first;
    struct profile profile;
    double middle_us; /* of rank 0's run; every timeline starts here */
    bool whole;
    char *obstacle;
};

static void write_site(struct json *json, const struct trace_site *site)
{
    json_text(json, "function", site->function);
    json_text(json, "module", site->module);
    json_number(json, "offset", (double)site->offset);
}

static void write_timeline(struct json *json, const struct trace *trace, double from_us)
{
    json_open(json, "timeline", '[');
    double now_us = 0;
    for (int64_t index = 0, count = 0; index < trace->event_count && count < TIMELINE_CALLS;
         index++) {
        const struct trace_event *event = &trace->events[index];
        now_us += (double)event->gap_us + event->time_us;
        if (now_us < from_us)
            continue;
        json_open(json, NULL, '{');
        write_site(json, &trace->sites[trace->calls[event->call].site]);
        json_number(json, "start_us", now_us - event->time_us);
        json_number(json, "end_us", now_us);
        json_close(json, '}');
        count++;
    }
    json_close(json, ']');
}

static void add_rank(struct description *description, const struct trace *trace)
{
    struct profile_row *rows = memory_new(trace->site_count, sizeof *rows);
    for (int64_t index = 0; index < trace->event_count; index++)
        profile_count(rows, trace, index);
    double work_us = 0, mpi_us = 0;
    for (int64_t site = 0; site < trace->site_count; site++) {
        rows[site].site = trace->sites[site];
        work_us += rows[site].values[PROFILE_BEFORE_US];
        mpi_us += rows[site].values[PROFILE_RECORDED_US];
        if (!profile_add(&description->profile, &rows[site]))
            fatal("out of memory");
    }
    free(rows);
    if (trace->header.rank == 0)
        description->middle_us = (work_us + mpi_us) / 2;
    description->whole &= trace->whole;
    if (!description->obstacle)
        description->obstacle = trace_find_obstacle(trace);

    struct json *json = &description->json;
    json_open(json, NULL, '{');
    json_number(json, "calls", (double)trace->event_count);
    json_number(json, "file_bytes", (double)trace->file_bytes);
    json_number(json, "work_us", work_us);
    json_number(json, "mpi_us", mpi_us);
    if (trace->header.rank < TIMELINE_RANKS)
        write_timeline(json, trace, description->middle_us);
    json_close(json, '}');
}

static void write_totals(struct description *description)
{
    struct json *json = &description->json;
    json_text(json, "library", description->first.library);
    json_bool(json, "whole", description->whole);
    json_text(json, "obstacle", description->obstacle);
    json_open(json, "sites", '[');
    profile_sort(&description->profile);
    for (int64_t index = 0; index < description->profile.count; index++) {
        const struct profile_row *row = &description->profile.rows[index];
        json_open(json, NULL, '{');
        write_site(json, &row->site);
        for (int value = 0; value <= PROFILE_GAP_US; value++)
            json_number(json, profile_value_name(value),
                        row->values[value] / description->first.ranks);
        json_close(json, '}');
    }
    json_close(json, ']');
}

char *describe_trace(const char *directory)
{
    char *text = NULL, *error = NULL;
    size_t size_bytes;
    struct description description = {
        .json.file = open_memstream(&text, &size_bytes), .first.ranks = 1, .whole = true};
    struct json *json = &description.json;
    if (!json->file)
        fatal("out of memory");
    json_open(json, NULL, '{');
    json_number(json, "trace_format", TRACE_VERSION);
    json_open(json, "ranks", '[');
    for (int rank = 0; rank < description.first.ranks && !error; rank++) {
        struct trace trace;
        error = trace_read(&trace, directory, rank);
        if (rank == 0)
            description.first = trace.header;
        if (!error)
            error = trace_check_run(&trace, directory, &description.first);
        if (!error)
            add_rank(&description, &trace);
        trace_free(&trace);
    }
    json_close(json, ']');
    if (!error)
        write_totals(&description);
    json_close(json, '}');
    fclose(json->file);
    if (!error)
        fputs(text, stdout);
    free(text);
    free(description.obstacle);
    free(description.profile.rows);
    return error;
}
