#include "cli/output/json.h"

#include <math.h>

static void write_string(FILE *file, const char *text)
{
    putc('"', file);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fprintf(file, "\\%c", *text);
        else if ((unsigned char)*text < ' ')
            fprintf(file, "\\u%04x", *text);
        else
            putc(*text, file);
    }
    putc('"', file);
}

static void begin_member(struct json *json, const char *key)
{
    if (json->depth > 0)
        fprintf(json->file, "%s\n%*s", json->has_members ? "," : "", json->depth, "");
    json->has_members = true;
    if (key) {
        write_string(json->file, key);
        fputs(": ", json->file);
    }
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_member(json, key);
    putc(bracket, json->file);
    json->depth++;
    json->has_members = false;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->has_members)
        fprintf(json->file, "\n%*s", json->depth, "");
    fprintf(json->file, "%c%s", bracket, json->depth ? "" : "\n");
    json->has_members = true;
}

void json_text(struct json *json, const char *key, const char *text)
{
    begin_member(json, key);
    if (text)
        write_string(json->file, text);
    else
        fputs("null", json->file);
}

void json_number(struct json *json, const char *key, double number)
{
    begin_member(json, key);
    if (isfinite(number))
        fprintf(json->file, "%.12g", number);
    else
        fputs("null", json->file);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_member(json, key);
    fputs(value ? "true" : "false", json->file);
}

void json_names(struct json *json, const char *key, name_fn *names)
{
    if (!names) {
        json_text(json, key, NULL);
        return;
    }
    json_open(json, key, '[');
    for (int index = 0; names(index); index++)
        json_text(json, NULL, names(index));
    json_close(json, ']');
}
