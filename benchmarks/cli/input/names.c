#include "cli/input/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST = 64 };

static int folded(char letter)
{
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

/* Edits that turn one text into the other; swapping two neighbours is one. */
static int distance(const char *a, const char *b)
{
    int rows = (int)strnlen(a, LONGEST), columns = (int)strnlen(b, LONGEST);
    int cost[LONGEST + 1][LONGEST + 1] = {0};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1]));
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
        if (distance(names(index), text) == 0)
            return index;
    return -1;
}

char *names_complain(name_fn *names, const char *kind, const char *prefix, const char *text)
{
    const int few = 16;
    int nearest = 0, count = 0;
    for (; names(count); count++)
        if (distance(names(count), text) < distance(names(nearest), text))
            nearest = count;

    char *message;
    size_t size_bytes;
    FILE *out = open_memstream(&message, &size_bytes);
    fprintf(out, "unknown %s '%s%.60s'; did you mean '%s%s'?", kind, prefix, text, prefix,
            names(nearest));
    for (int index = 0; count <= few && index < count; index++)
        fprintf(out, "%s%s", index ? ", " : " Choose from: ", names(index));
    fclose(out);
    return message;
}
