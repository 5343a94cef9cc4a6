/* Text: as editors save it, as it streams in, and in order. */
#pragma once

#include <glib.h>

/* It may start a file, and means nothing. */
#define BOM "\xef\xbb\xbf"

/* The size of the text without a last character whose end has not come. */
static inline size_t utf8_whole(const char *text, size_t size)
{
    for (size_t back = 1; back <= MIN(size, 3); back++) {
        unsigned char byte = text[size - back];

        if ((byte & 0xc0) != 0x80)
            return (size_t)g_utf8_skip[byte] > back ? size - back : size;
    }
    return size;
}

/* For sorting and searching arrays of strings. */
static inline int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}
