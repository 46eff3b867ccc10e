/* Reads a Matrix Market file as lines of words, with errors that name the line. */
#pragma once

#include <stdio.h>

#include "base/base.h"

enum {
    LINES_LENGTH_MAX = 1024, /* the format's limit; comments may be longer */
    LINES_WORDS_MAX = 5,
};

struct lines {
    const char *path;
    FILE *file;
    int64_t size_bytes, number;
    int word_count; /* may exceed LINES_WORDS_MAX; only so many are kept */
    char *words[LINES_WORDS_MAX];
    char text[LINES_LENGTH_MAX + 1];
    char *error; /* the first, or NULL */
};

/* Every function that returns false has set the error, except lines_next at the end of the file.
 * The path is not copied. Close even after a failure to open; that frees the error. */
bool lines_open(struct lines *lines, const char *path);
void lines_close(struct lines *lines);

/* Reads the next line that has words. With `comments`, % hides the rest of a line. */
bool lines_next(struct lines *lines, bool comments);

/* Converts a word of the current line. `what` names it in the error. */
bool lines_integer(struct lines *lines, int word, const char *what, int64_t low, int64_t high,
                   int64_t *value);
bool lines_real(struct lines *lines, int word, double *value);

bool lines_fail(struct lines *lines, const char *format, ...) PRINTF_LIKE(2);
