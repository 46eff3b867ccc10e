#include "kernels/spmv/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

bool lines_fail(struct lines *lines, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!lines->error)
        lines->error = lines->number ? memory_format("%s, line %" PRId64 ": %s", lines->path,
                                                     lines->number, cause)
                                     : memory_format("%s: %s", lines->path, cause);
    return false;
}

static void skip_byte_order_mark(FILE *file)
{
    char start[3];
    if (fread(start, sizeof start, 1, file) != 1 ||
        memcmp(start, "\xEF\xBB\xBF", sizeof start) != 0)
        fseek(file, 0, SEEK_SET);
}

bool lines_open(struct lines *lines, const char *path)
{
    *lines = (struct lines){.path = path};
    /* Before fopen, which would wait for the writer of a pipe. */
    struct stat status;
    if (stat(path, &status) != 0)
        return lines_fail(lines, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return lines_fail(lines, "not a regular file, which it must be to be read for each point");
    lines->file = fopen(path, "rb");
    if (!lines->file)
        return lines_fail(lines, "%s", strerror(errno));
    lines->size_bytes = status.st_size;
    skip_byte_order_mark(lines->file);
    return true;
}

void lines_close(struct lines *lines)
{
    if (lines->file)
        fclose(lines->file);
    free(lines->error);
}

static bool is_space(int byte)
{
    return byte == ' ' || byte == '\t' || byte == '\f' || byte == '\v';
}

/* LF, CR LF and CR all end a line, and read as LF. */
static int next_byte(FILE *file)
{
    int byte = getc_unlocked(file);
    if (byte != '\r')
        return byte;
    byte = getc_unlocked(file);
    if (byte != '\n')
        ungetc(byte, file);
    return '\n';
}

static bool fail_on_byte(struct lines *lines, int byte)
{
    return lines_fail(lines, "byte 0x%02X is not ASCII text%s", (unsigned)byte,
                      lines->number == 1 ? "; is the file compressed, or in UTF-16?" : "");
}

/* Reads one line, with a null byte for each space. */
static bool read_line(struct lines *lines, bool comments)
{
    int byte = next_byte(lines->file), length = 0;
    lines->word_count = 0;
    lines->number += byte != EOF;
    bool hidden = false, in_word = false, any = byte != EOF;
    for (; byte != EOF && byte != '\n'; byte = next_byte(lines->file)) {
        hidden |= comments && byte == '%';
        if (hidden && byte != '\0')
            continue;
        bool space = is_space(byte);
        if (!space && (byte < ' ' || byte > '~'))
            return fail_on_byte(lines, byte);
        if (length == LINES_LENGTH_MAX)
            return lines_fail(lines, "the line has more than %d characters", LINES_LENGTH_MAX);
        if (!space && !in_word && lines->word_count++ < LINES_WORDS_MAX)
            lines->words[lines->word_count - 1] = &lines->text[length];
        in_word = !space;
        lines->text[length++] = (char)(space ? '\0' : byte);
    }
    lines->text[length] = '\0';
    if (byte == EOF && ferror(lines->file))
        return lines_fail(lines, "%s", strerror(errno));
    return any;
}

bool lines_next(struct lines *lines, bool comments)
{
    while (read_line(lines, comments))
        if (lines->word_count > 0)
            return true;
    return false;
}

bool lines_integer(struct lines *lines, int word, const char *what, int64_t low, int64_t high,
                   int64_t *value)
{
    const char *text = lines->words[word];
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (*end)
        return lines_fail(lines, "the %s, '%.40s', is not a whole number", what, text);
    if (errno || *value < low || *value > high)
        return lines_fail(lines, "the %s, %.40s, is not between %" PRId64 " and %" PRId64, what,
                          text, low, high);
    return true;
}

bool lines_real(struct lines *lines, int word, double *value)
{
    char *text = lines->words[word], *end;
    *value = strtod(text, &end);
    if (*end == 'D' || *end == 'd') { /* Fortran's exponent */
        char *letter = end, written = *letter;
        *letter = 'e';
        *value = strtod(text, &end);
        *letter = written;
    }
    if (*end)
        return lines_fail(lines, "the value, '%.40s', is not a number", text);
    if (!isfinite(*value))
        return lines_fail(lines, "the value, '%.40s', is not a finite double", text);
    return true;
}
