/* Looks names up as people type them: in any letter case, with - or _. */
#pragma once

#include "base/base.h"

/* The index of the name, or -1. */
int names_find(name_fn *names, const char *text);

/* "unknown KIND 'TEXT'", with the nearest name and, if they are few, all names. To be freed. */
char *names_unknown_message(name_fn *names, const char *kind, const char *prefix, const char *text);
