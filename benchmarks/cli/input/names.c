#include "cli/input/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_LENGTH_MAX = 64 };

static int normalized(char letter)
{
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

/* The edits that turn one text into the other. Swapping two adjacent letters counts as one. */
static int edit_distance(const char *a, const char *b)
{
    int rows = (int)strnlen(a, NAME_LENGTH_MAX), columns = (int)strnlen(b, NAME_LENGTH_MAX);
    int cost[NAME_LENGTH_MAX + 1][NAME_LENGTH_MAX + 1] = {0};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (normalized(a[i - 1]) != normalized(b[j - 1]));
            best = MIN(best, 1 + MIN(cost[i - 1][j], cost[i][j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, 1 + cost[i - 2][j - 2]);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

int names_find(name_fn *names, const char *text)
{
    for (int index = 0; names(index); index++)
        if (edit_distance(names(index), text) == 0)
            return index;
    return -1;
}

char *names_unknown_message(name_fn *names, const char *kind, const char *prefix, const char *text)
{
    const int most_listed = 16;
    int nearest = 0, count = 0;
    for (; names(count); count++)
        if (edit_distance(names(count), text) < edit_distance(names(nearest), text))
            nearest = count;

    char *message;
    size_t size_bytes;
    FILE *out = open_memstream(&message, &size_bytes);
    fprintf(out, "unknown %s '%s%.60s'; did you mean '%s%s'?", kind, prefix, text, prefix,
            names(nearest));
    for (int index = 0; count <= most_listed && index < count; index++)
        fprintf(out, "%s%s", index ? ", " : " Choose from: ", names(index));
    fclose(out);
    return message;
}
