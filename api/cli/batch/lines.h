/* Reads a file of JSON lines one line at a time, however long the file is. */
#pragma once

#include "common/base/error.h"

struct line {
    size_t number; /* from 1 */
    GBytes *text;  /* with its newline, which only the last may lack */
    bool whole;    /* it has one */
};

typedef bool (*line_fn)(const struct line *line, void *arg, GError **err);

/*
 * From where the descriptor stands. Blank lines are passed over, and one of over `longest` bytes is
 * an error. An error starts with PATH:NUMBER.
 */
bool lines_read(int fd, const char *path, size_t longest, line_fn each, void *arg, GError **err);
