#include "trace/writer.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NUMBER_BYTES_MAX = 10 };

static void write_all(struct trace_writer *writer, const uint8_t *bytes, size_t count)
{
    /* A write past this limit would kill the program with SIGXFSZ. */
    struct rlimit limit;
    if (!writer->error && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
        writer->file_bytes + count > limit.rlim_cur)
        writer->error = EFBIG;
    while (count > 0 && !writer->error) {
        ssize_t written = write(writer->file, bytes, count);
        if (written < 0) {
            writer->error = errno == EINTR ? 0 : errno;
            continue;
        }
        bytes += written;
        count -= written;
        writer->file_bytes += written;
    }
}

void trace_writer_flush(struct trace_writer *writer)
{
    size_t count = writer->used_bytes;
    writer->used_bytes = 0;
    /* A forked child holds a copy of the block. */
    if (count == 0 || getpid() != writer->process)
        return;
    writer->checksum =
        trace_checksum(writer->checksum, writer->block + TRACE_BLOCK_HEADER_BYTES, count);
    const uint64_t header[] = {htole64(count), htole64(writer->checksum)};
    memcpy(writer->block, header, sizeof header);
    write_all(writer, writer->block, sizeof header + count);
}

/* Returns where the next numbers go, of which so many will fit. */
static inline uint8_t *make_room(struct trace_writer *writer, size_t count)
{
    if (writer->used_bytes + count * NUMBER_BYTES_MAX > TRACE_BLOCK_BYTES)
        trace_writer_flush(writer);
    return writer->block + TRACE_BLOCK_HEADER_BYTES + writer->used_bytes;
}

/* Returns the end of the number. */
static inline uint8_t *encode(uint8_t *next, uint64_t number)
{
    for (; __builtin_expect(number >= 128, 0); number >>= 7)
        *next++ = (uint8_t)(number | 128);
    *next++ = (uint8_t)number;
    return next;
}

static void put_number(struct trace_writer *writer, uint64_t number)
{
    uint8_t *start = make_room(writer, 1);
    writer->used_bytes += encode(start, number) - start;
}

static void put_signed(struct trace_writer *writer, int64_t number)
{
    put_number(writer, number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
}

static void put_text(struct trace_writer *writer, const char *text)
{
    do
        put_number(writer, (uint8_t)*text);
    while (*text++);
}

void trace_writer_open(struct trace_writer *writer, int file, const struct trace_header *header)
{
    writer->file = file;
    writer->process = getpid();
    uint8_t start[TRACE_MAGIC_BYTES + 2] = TRACE_MAGIC;
    start[TRACE_MAGIC_BYTES] = TRACE_VERSION;
    write_all(writer, start, sizeof start);
    put_number(writer, header->rank);
    put_number(writer, header->ranks);
    put_number(writer, header->run);
    put_number(writer, header->host);
    put_text(writer, header->library);
    trace_writer_flush(writer);
}

void trace_writer_close(struct trace_writer *writer)
{
    trace_writer_flush(writer);
    if (close(writer->file) != 0 && !writer->error)
        writer->error = errno;
}

void trace_write_site(struct trace_writer *writer, const struct trace_site *site)
{
    put_number(writer, TRACE_RECORD_SITE);
    put_text(writer, site->function);
    put_text(writer, site->module);
    put_number(writer, site->offset);
}

static void define_call(struct trace_writer *writer, const struct trace_call *call)
{
    int64_t words[TRACE_CALL_WORDS];
    memcpy(words, call, sizeof words);
    uint64_t present = 0;
    for (int index = 0; index < TRACE_CALL_WORDS; index++)
        present |= (uint64_t)(words[index] != 0) << index;
    put_number(writer, TRACE_RECORD_CALL);
    put_number(writer, present);
    for (int index = 0; index < TRACE_CALL_WORDS; index++)
        if (words[index])
            put_signed(writer, words[index]);
    for (int64_t index = 0; index < call->length; index++)
        put_signed(writer, call->list[index]);
}

/* Of the fields that tell most calls apart. */
static uint32_t slot_of(const struct trace_call *call)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    const struct trace_data *out = &call->out, *in = &call->in;
    uint64_t sum = call->site + ((uint64_t)call->request << 12) + ((uint64_t)call->object << 24) +
                   ((uint64_t)call->number << 32);
    sum = sum * odd + out->peer + ((uint64_t)out->tag << 20) + ((uint64_t)out->bytes << 36);
    sum = sum * odd + in->peer + ((uint64_t)in->tag << 20) + ((uint64_t)in->bytes << 36);
    sum = sum * odd + out->address + ((uint64_t)in->address << 16);
    for (int64_t index = 0; index < call->length; index++)
        sum = (sum << 9 | sum >> 55) + call->list[index];
    return (uint32_t)((sum ^ sum >> 32) * odd >> 40) % WRITER_SLOTS;
}

/* Before a call's fields in `words`. */
enum { NUMBER = -2, SUCCESSOR = -1, HEAD_WORDS = 2 };

static inline bool is_same(const int64_t *known, const struct trace_call *call)
{
    return memcmp(known, call, TRACE_CALL_WORDS * sizeof *known) == 0 &&
           (!call->length ||
            memcmp(known + TRACE_CALL_WORDS, call->list, call->length * sizeof *known) == 0);
}

/* The index of the call's fields, or 0 if it is too long to keep. Defines the call if it is new. */
__attribute__((noinline)) static uint32_t look_up(struct trace_writer *writer,
                                                  const struct trace_call *call)
{
    uint32_t slot = slot_of(call);
    for (; writer->slots[slot]; slot = (slot + 1) % WRITER_SLOTS)
        if (is_same(&writer->words[writer->slots[slot]], call))
            return writer->slots[slot];

    define_call(writer, call);
    int64_t number = writer->calls++, count = HEAD_WORDS + TRACE_CALL_WORDS + call->length;
    if (count > WRITER_WORDS)
        return 0;
    if (writer->used_words + count > WRITER_WORDS || writer->used_slots > WRITER_SLOTS / 2) {
        memset(writer->slots, 0, sizeof writer->slots);
        writer->used_slots = writer->used_words = writer->latest = 0;
        slot = slot_of(call);
    }
    int64_t *entry = &writer->words[writer->used_words + HEAD_WORDS];
    entry[NUMBER] = number;
    entry[SUCCESSOR] = 0;
    memcpy(entry, call, TRACE_CALL_WORDS * sizeof *entry);
    if (call->length)
        memcpy(entry + TRACE_CALL_WORDS, call->list, call->length * sizeof *entry);
    writer->slots[slot] = writer->used_words + HEAD_WORDS;
    writer->used_words += count;
    writer->used_slots++;
    return writer->slots[slot];
}

/* Defines the call if it is new. */
static int64_t number_of(struct trace_writer *writer, const struct trace_call *call)
{
    /* In a loop, a call follows the same one as it did the last time. */
    int64_t *words = writer->words;
    uint32_t found = writer->latest ? (uint32_t)words[(int64_t)writer->latest + SUCCESSOR] : 0;
    if (!found || !is_same(&words[found], call)) {
        found = look_up(writer, call);
        if (writer->latest)
            words[(int64_t)writer->latest + SUCCESSOR] = found;
    }
    writer->latest = found;
    return found ? words[(int64_t)found + NUMBER] : writer->calls - 1;
}

void trace_write_event(struct trace_writer *writer, const struct trace_call *call, int64_t gap_ns,
                       int64_t time_ns)
{
    uint64_t record = TRACE_RECORD_EVENT + number_of(writer, call);
    uint8_t *start = make_room(writer, 3);
    uint8_t *end = encode(encode(encode(start, record), gap_ns), time_ns);
    writer->used_bytes += end - start;
}

void trace_write_repeats(struct trace_writer *writer, int64_t repeats, int64_t between_ns)
{
    put_number(writer, MIN(repeats, UINT32_MAX));
    put_number(writer, between_ns);
}
