/* What each target defines, and what several share. A target aborts if a rule does not hold. */
#pragma once

#include "common/base/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What takes this long has hung. */
#define HUNG_MS 60000

/* One decoder of a target that has several. */
struct decoder {
    char letter;
    void (*decode)(GBytes *input);
};

/* The first byte is a letter that picks the decoder for the rest. The list ends with zeros. */
int decode_by_letter(const struct decoder *decoders, const uint8_t *data, size_t size);

/* The same in a fiber. */
int decode_on_loop(const struct decoder *decoders, const uint8_t *data, size_t size);

/* Of GBytes, at least one. A line of one tilde parts them. */
GPtrArray *pieces_of(GBytes *input);

/* Empty if there are not so many. */
GBytes *piece_at(const GPtrArray *pieces, unsigned index);

/* Name, value, ..., NULL. Each line is a name, a space and a value. */
char **headers_in(GBytes *lines);

/* Up to the first NUL. */
char *text_of(GBytes *input);

unsigned count_of(const char *word, GBytes *input);

/* Runs it in a fiber. */
void on_loop(void (*decode)(GBytes *input), GBytes *input);

/* In a fiber: lets the others run until they send nothing more, and adds that to `heard`. */
void hear_out(int socket, GByteArray *heard);

/* A folder in memory, where syncs cost nothing. It lasts as long as the process. */
const char *scratch_folder(void);

/* Writes a file there, with any folders that lead to it, and gives its path. */
char *scratch_file(const char *name, GBytes *content);

/* Removes it, with all that it holds, if it is there. */
void remove_all(int folder, const char *name);
