#include "trace/reader.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

/* Sums and products of sizes below this cannot overflow in the player. */
static const int64_t BYTES_MAX = (int64_t)1 << 46;

struct stream {
    const uint8_t *next, *end;
    bool ended, invalid; /* a read went past the end; a value was out of range */
    /* The runs of polls since the last other call. */
    struct poll_run {
        int64_t event;
        uint32_t repeats;
        float between_us;
    } * runs;
    int64_t run_count;
};

static inline uint64_t get_number(struct stream *stream, uint64_t largest)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (stream->next == stream->end) {
            stream->ended = true;
            return 0;
        }
        uint8_t byte = *stream->next++;
        number |= (uint64_t)(byte & 127) << shift;
        if (byte < 128 && number <= largest)
            return number;
        if (byte < 128)
            break;
    }
    stream->invalid = true;
    return 0;
}

static int64_t get_signed(struct stream *stream)
{
    uint64_t number = get_number(stream, UINT64_MAX);
    return (int64_t)(number & 1 ? ~(number >> 1) : number >> 1);
}

static void get_text(struct stream *stream, char *text, size_t size_bytes)
{
    for (size_t index = 0; index < size_bytes; index++) {
        text[index] = (char)get_number(stream, index + 1 < size_bytes ? UINT8_MAX : 0);
        if (!text[index])
            return;
    }
}

static bool within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

static bool is_valid_data(const struct trace_data *data)
{
    return within(data->peer, TRACE_ANY, INT_MAX) && within(data->tag, TRACE_ANY, INT_MAX) &&
           within(data->bytes, 0, BYTES_MAX) && within(data->address, 0, INT64_MAX / 2) &&
           within(data->block_bytes, 0, data->bytes) &&
           within(data->stride_bytes, data->block_bytes, BYTES_MAX);
}

static bool is_valid_call(const struct trace *trace, const struct trace_call *call)
{
    for (int64_t index = 0; index < call->length; index++)
        if (!within(call->list[index], -INT_MAX, BYTES_MAX))
            return false;
    return within(call->op, 0, TRACE_OPS - 1) && within(call->form, 0, TRACE_FORMS - 1) &&
           within(call->site, 0, trace->site_count - 1) &&
           within(call->object, 0, TRACE_HANDLES_MAX) &&
           within(call->request, 0, TRACE_HANDLES_MAX) &&
           within(call->number, trace_is_one_sided(call->op) ? 0 : INT_MIN, INT64_MAX / 2) &&
           within(call->element_bytes, 0, BYTES_MAX) && is_valid_data(&call->out) &&
           is_valid_data(&call->in) &&
           (call->op != TRACE_OBSTACLE || within(call->number, 0, TRACE_OBSTACLES - 1));
}

static bool is_good(const struct stream *stream)
{
    return !stream->ended && !stream->invalid;
}

static void get_site(struct stream *stream, struct trace *trace)
{
    struct trace_site site = {0};
    get_text(stream, site.function, sizeof site.function);
    get_text(stream, site.module, sizeof site.module);
    site.offset = (int64_t)get_number(stream, INT64_MAX);
    if (is_good(stream))
        MEMORY_APPEND(trace->sites, trace->site_count, site);
}

static void get_call(struct stream *stream, struct trace *trace)
{
    int64_t words[TRACE_CALL_WORDS];
    uint64_t present = get_number(stream, (1U << TRACE_CALL_WORDS) - 1);
    for (int index = 0; index < TRACE_CALL_WORDS; index++)
        words[index] = present >> index & 1 ? get_signed(stream) : 0;
    struct trace_call call;
    memcpy(&call, words, sizeof words);
    stream->invalid |= !within(call.length, 0, INT_MAX);
    stream->ended |= call.length > stream->end - stream->next;
    if (!is_good(stream))
        return;
    static int64_t no_list[1];
    int64_t *list = call.length ? memory_new(call.length, sizeof *list) : no_list;
    for (int64_t index = 0; index < call.length; index++)
        list[index] = get_signed(stream);
    call.list = list;
    stream->invalid |= !is_valid_call(trace, &call) || trace->call_count == UINT32_MAX;
    MEMORY_APPEND(trace->calls, trace->call_count, call);
}

/* Polls that end with the success of one of them are a wait. Any others are made whatever they
 * find, so they count, and the time between them is work. */
static void end_polls(struct stream *stream, struct trace *trace, bool is_wait)
{
    for (int64_t index = 0; index < stream->run_count && !is_wait; index++) {
        const struct poll_run *run = &stream->runs[index];
        struct trace_event *event = &trace->events[run->event];
        float between_us = MIN(run->between_us, event->time_us);
        event->repeats = run->repeats;
        event->gap_us += between_us;
        event->time_us -= between_us;
    }
    stream->run_count = 0;
}

static void get_event(struct stream *stream, struct trace *trace, uint32_t call)
{
    const uint64_t year_ns = 31536000000000000;
    struct trace_event event = {.call = call};
    event.gap_us = (float)(1e-3 * (double)get_number(stream, year_ns));
    event.time_us = (float)(1e-3 * (double)get_number(stream, year_ns));
    struct poll_run run = {.event = trace->event_count};
    if (trace->calls[call].op == TRACE_POLL) {
        run.repeats = (uint32_t)get_number(stream, UINT32_MAX);
        run.between_us = (float)(1e-3 * (double)get_number(stream, year_ns));
    }
    if (!is_good(stream))
        return;
    if (run.repeats > 0)
        MEMORY_APPEND(stream->runs, stream->run_count, run);
    if (!trace_found_nothing(&trace->calls[call]))
        end_polls(stream, trace, trace->calls[call].flags & TRACE_AWAITED);
    MEMORY_APPEND(trace->events, trace->event_count, event);
    trace->whole = trace->calls[call].op == TRACE_FINALIZE;
}

static char *get_records(struct stream *stream, struct trace *trace)
{
    struct trace_header *header = &trace->header;
    header->rank = (int)get_number(stream, INT_MAX);
    header->ranks = (int)get_number(stream, INT_MAX);
    header->run = get_number(stream, UINT64_MAX);
    header->host = get_number(stream, UINT64_MAX);
    get_text(stream, header->library, sizeof header->library);
    if (stream->ended)
        return memory_format("is cut short before its first call");
    stream->invalid |= header->rank >= header->ranks;

    while (is_good(stream) && stream->next < stream->end && !trace->whole) {
        uint64_t record = get_number(stream, TRACE_RECORD_EVENT + trace->call_count - 1);
        if (record == TRACE_RECORD_SITE)
            get_site(stream, trace);
        else if (record == TRACE_RECORD_CALL)
            get_call(stream, trace);
        else
            get_event(stream, trace, (uint32_t)(record - TRACE_RECORD_EVENT));
    }
    free(stream->runs);
    if (stream->invalid || (trace->whole && stream->next < stream->end))
        return memory_format("is corrupt after call %lld", (long long)trace->event_count);
    return NULL;
}

char *trace_parse(struct trace *trace, uint8_t *bytes, size_t count)
{
    *trace = (struct trace){.file_bytes = (int64_t)count};
    size_t next = TRACE_MAGIC_BYTES + 2, joined = 0;
    if (count > 0 && memcmp(bytes, TRACE_MAGIC, MIN(count, TRACE_MAGIC_BYTES)) != 0)
        return memory_format("is not a Headway trace");
    int version = count < next ? TRACE_VERSION : bytes[next - 2] | bytes[next - 1] << 8;
    if (version != TRACE_VERSION)
        return memory_format("has format version %d, and this Headway reads version %d%s", version,
                             TRACE_VERSION, version ? ": use a newer one" : "");

    /* The blocks are joined at the start of `bytes`. A last block that is cut is left out. */
    for (uint64_t checksum = 0; next + TRACE_BLOCK_HEADER_BYTES <= count;) {
        uint64_t header[2];
        memcpy(header, bytes + next, sizeof header);
        uint64_t length = le64toh(header[0]);
        const uint8_t *block = bytes + next + sizeof header;
        if (length <= TRACE_BLOCK_BYTES && length > count - next - sizeof header)
            break;
        if (length == 0 || length > TRACE_BLOCK_BYTES ||
            (checksum = trace_checksum(checksum, block, length)) != le64toh(header[1]))
            return memory_format("is corrupt: the block at byte %zu fails its checksum", next);
        memmove(bytes + joined, block, length);
        joined += length;
        next += sizeof header + length;
    }
    return get_records(&(struct stream){.next = bytes, .end = bytes + joined}, trace);
}

static char *read_file(struct trace *trace, const char *path)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return memory_format("cannot be read: %s", strerror(errno));
    size_t count = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    uint8_t *bytes = mmap(NULL, MAX(count, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    char *error = bytes == MAP_FAILED ? memory_format("cannot be read: %s", strerror(errno))
                                      : trace_parse(trace, bytes, count);
    if (bytes != MAP_FAILED)
        munmap(bytes, MAX(count, 1));
    close(file);
    return error;
}

/* Frees the complaint, which completes "the file ...". */
static char *blame_file(const char *directory, int rank, char *complaint)
{
    char *message =
        complaint ? memory_format(TRACE_FILE_FORMAT " %s", directory, rank, complaint) : NULL;
    free(complaint);
    return message;
}

char *trace_check_run(const struct trace *trace, const char *directory,
                      const struct trace_header *first)
{
    const struct trace_header *header = &trace->header;
    if (header->run == first->run && header->ranks == first->ranks)
        return NULL;
    return blame_file(directory, header->rank,
                      memory_format("is from another run than rank 0's trace"));
}

char *trace_read(struct trace *trace, const char *directory, int rank)
{
    *trace = (struct trace){0};
    char *path = memory_format(TRACE_FILE_FORMAT, directory, rank), *error = read_file(trace, path);
    free(path);
    if (!error && trace->header.rank != rank)
        error = memory_format("holds the trace of rank %d", trace->header.rank);
    return blame_file(directory, rank, error);
}

void trace_free(struct trace *trace)
{
    for (int64_t index = 0; index < trace->call_count; index++)
        if (trace->calls[index].length)
            free((void *)trace->calls[index].list);
    free(trace->sites);
    free(trace->calls);
    free(trace->events);
}

char *trace_name_event(const struct trace *trace, int64_t event)
{
    const struct trace_site *site = &trace->sites[trace_call_at(trace, event)->site];
    return memory_format("call %lld, %s at %s+%#llx", (long long)event + 1, site->function,
                         basename(site->module), (long long)site->offset);
}

char *trace_find_obstacle(const struct trace *trace)
{
    if (!trace->whole)
        return memory_format("rank %d's trace ends before MPI_Finalize: the program was stopped, "
                             "or the file is cut short",
                             trace->header.rank);
    for (int64_t event = 0; event < trace->event_count; event++) {
        const struct trace_call *call = trace_call_at(trace, event);
        if (call->op != TRACE_OBSTACLE)
            continue;
        char *name = trace_name_event(trace, event);
        char *message = memory_format("rank %d's %s, %s", trace->header.rank, name,
                                      trace_obstacle_text((int)call->number));
        free(name);
        return message;
    }
    return NULL;
}
