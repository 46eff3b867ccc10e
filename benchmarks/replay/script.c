#include "replay/script.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct builder {
    struct cursor *cursor;
    struct script script;
    int64_t first_event;
    struct step *early; /* the untimed steps, in any order */
    int64_t early_count;
    struct post {
        int64_t step;   /* that posted the request, if that was in the stretch */
        double work_us; /* done until then */
        bool is_made;   /* a persistent request from before the first cut has its step */
    } * posts;
};

static bool is_open_receive(const struct trace_call *call)
{
    return call->op == TRACE_RECV && call->form != TRACE_BLOCKING && call->in.peer != TRACE_NOBODY;
}

static struct step step_of(const struct request *request, int64_t event, enum verb verb)
{
    return (struct step){
        .call = request->call, .event = event, .group = request->group, .verb = verb};
}

/* A persistent request is made again only if the stretch starts it. Only then do all its partners
 * still have theirs. */
static void need_request(struct builder *builder, int64_t number)
{
    const struct request *request = &builder->cursor->requests[number];
    if (request->created_at < builder->first_event && !builder->posts[number].is_made)
        MEMORY_APPEND(builder->early, builder->early_count,
                      step_of(request, request->created_at, VERB_INIT));
    builder->posts[number].is_made = true;
}

/* A receive stays skipped unless the stretch also completes it. */
static void add_post(struct builder *builder, struct step step, int64_t number)
{
    struct script *script = &builder->script;
    if (step.verb != VERB_INIT && is_open_receive(step.call))
        step.verb = VERB_SKIP;
    builder->posts[number].step = script->step_count;
    builder->posts[number].work_us = script->work_us;
    MEMORY_APPEND(script->steps, script->step_count, step);
}

/* Returns the work done when the request was posted. */
static double complete(struct builder *builder, const struct trace_completion *done)
{
    const struct request *request = &builder->cursor->requests[done->request];
    bool is_early = request->started_at < builder->first_event;
    bool is_persistent = request->call->form == TRACE_PERSISTENT;
    if (done->source == TRACE_CANCELLED || is_open_receive(request->call)) {
        if (is_early && is_persistent)
            need_request(builder, done->request);
        if (is_early)
            MEMORY_APPEND(builder->early, builder->early_count,
                          step_of(request, request->started_at, VERB_SKIP));
        struct step *post = is_early ? &builder->early[builder->early_count - 1]
                                     : &builder->script.steps[builder->posts[done->request].step];
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the post was added before this */
        post->match = done;
        post->verb = done->source == TRACE_CANCELLED ? VERB_CANCELLED
                     : is_persistent                 ? VERB_START
                                                     : VERB_CALL;
    }
    return is_early ? 0 : builder->posts[done->request].work_us;
}

static void add_event(struct builder *builder)
{
    struct cursor *cursor = builder->cursor;
    struct script *script = &builder->script;
    const struct trace_event *event = &cursor->trace->events[cursor->next];
    const struct trace_call *call = &cursor->trace->calls[event->call];
    struct step step = {.call = call,
                        .event = cursor->next,
                        .site = (int32_t)call->site,
                        .verb = call->form == TRACE_PERSISTENT ? VERB_INIT : VERB_CALL,
                        .repeats = event->repeats,
                        .work_us = event->gap_us,
                        .gap_us = call->op == TRACE_GAP ? event->time_us : 0};
    profile_count(script->sites, cursor->trace, cursor->next);
    script->work_us += step.work_us;
    script->gaps_us += step.gap_us;

    if (call->op == TRACE_WAIT && call->length > 0) {
        double posted_us = 0;
        for (int64_t at = 0; at < call->length; at += TRACE_COMPLETION_WORDS) {
            double work_us = complete(builder, (const struct trace_completion *)&call->list[at]);
            posted_us = MAX(posted_us, work_us);
        }
        script->sites[call->site].values[PROFILE_WINDOW_US] += script->work_us - posted_us;
    }
    cursor_step(cursor);
    step.group = cursor->group;
    if (call->op != TRACE_START || call->length == 0) {
        bool is_post = call->form != TRACE_BLOCKING;
        add_post(builder, step, is_post ? call->request : 0);
        return;
    }
    for (int64_t index = 0; index < call->length; index++) {
        need_request(builder, call->list[index]);
        struct step start = step_of(&cursor->requests[call->list[index]], step.event, VERB_START);
        start.site = step.site;
        start.work_us = index == 0 ? step.work_us : 0;
        add_post(builder, start, call->list[index]);
    }
}

static struct epoch *epochs_at(const struct cursor *cursor, int group_count)
{
    struct epoch *epochs = memory_new(group_count, sizeof *epochs);
    for (int index = 0; index < cursor->group_count; index++)
        epochs[index] =
            (struct epoch){cursor->groups[index].is_fenced, cursor->groups[index].lock_all};
    return epochs;
}

static int by_event(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    return (a->event > b->event) - (a->event < b->event);
}

static void put_early_steps_first(struct builder *builder)
{
    struct script *script = &builder->script;
    int64_t count = script->untimed_count = builder->early_count;
    if (count == 0)
        return;
    qsort(builder->early, count, sizeof *builder->early, by_event);
    script->steps = memory_resize(script->steps, script->step_count + count, sizeof *script->steps);
    memmove(script->steps + count, script->steps, script->step_count * sizeof *script->steps);
    memcpy(script->steps, builder->early, count * sizeof *script->steps);
    script->step_count += count;
}

struct script script_create(const struct cursor *end, int64_t first_event, int64_t end_event)
{
    const struct trace *trace = end->trace;
    struct builder builder = {
        .cursor = cursor_create(trace),
        .script.sites = memory_new(trace->site_count, sizeof(struct profile_row)),
        .first_event = first_event,
        .posts = memory_new(end->handle_count, sizeof *builder.posts),
    };
    for (int64_t site = 0; site < trace->site_count; site++)
        builder.script.sites[site].site = trace->sites[site];
    while (builder.cursor->next < first_event)
        cursor_step(builder.cursor);
    builder.script.first_epochs = epochs_at(builder.cursor, end->group_count);
    while (builder.cursor->next < end_event)
        add_event(&builder);
    builder.script.last_epochs = epochs_at(builder.cursor, end->group_count);
    put_early_steps_first(&builder);
    free(builder.early);
    free(builder.posts);
    cursor_free(builder.cursor);
    return builder.script;
}

void script_free(struct script *script)
{
    free(script->steps);
    free(script->first_epochs);
    free(script->last_epochs);
    free(script->sites);
}

struct trace_data script_received(const struct step *step)
{
    struct trace_data data = step->call->in;
    if (step->match) {
        data.peer = step->match->source;
        data.tag = step->match->tag;
        data.bytes = step->match->bytes;
    }
    return data;
}
