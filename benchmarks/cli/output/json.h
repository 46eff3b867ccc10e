/* Writes JSON. A key is NULL inside an array. */
#pragma once

#include <stdio.h>

#include "base/base.h"

struct json {
    FILE *file;
    int depth;
    bool has_members; /* the innermost open object or array does */
};

/* `bracket` is one of { [ ] }. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* NULL and NAN are null. */
void json_text(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, double number);
void json_bool(struct json *json, const char *key, bool value);
void json_names(struct json *json, const char *key, name_fn *names);
