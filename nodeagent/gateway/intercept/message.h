/* One HTTP/1 request or reply, parsed as it arrives and written out anew. It does no I/O. */
#pragma once

#include <llhttp.h>

#include "common/base/error.h"
#include "common/http/buffer.h"

struct field {
    char *name, *value;
};

typedef struct message {
    llhttp_t llhttp;
    bool answers_head; /* for its owner to set, before a reply to HEAD is parsed */

    bool has_head;
    GString *line; /* a request's target, or a reply's reason */
    GArray *headers, *trailers;
    bool keep_alive, upgrades;
    bool chunked, sized, ends_at_close;
    uint64_t size; /* if it is sized */

    GString *body; /* what has come since its owner last emptied this */
    bool ended;

    GString *name, *value; /* of the field that is being read */
    size_t field_bytes;
    const char *fault;
} message;

message *message_new(llhttp_type_t type);
void message_free(message *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(message, message_free)

/* Takes from input what belongs to this message. */
bool message_parse(message *self, struct buffer *input, GError **err);

bool message_has_body(const message *self);
const char *message_method(const message *self);

/* The last header of that name, or NULL. count may be NULL. */
const char *message_header(const message *self, const char *name, unsigned *count);

#define FIELD_AT(fields, index) (&g_array_index(fields, struct field, index))

void write_field(GString *out, const char *name, const char *value);

/* Moves its body so far to out, in its own framing. At its end, `trailers` is written too. */
void write_body(GString *out, message *self, const char *trailers);
