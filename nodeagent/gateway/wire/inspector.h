/*
 * Follows what a guest sends on a TCP connection, and holds back each TLS hello and each HTTP
 * request's head until it has been judged.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Of a hello, or of a request's head. */
#define HEAD_MAX ((size_t)64 << 10)

enum rigor {
    RIGOR_LOOSE, /* what cannot be read passes */
    RIGOR_NAMED, /* any protocol passes, but TLS and HTTP/1 must be well formed */
    RIGOR_WEB,   /* only those two pass, and they must name their host */
};

struct finding {
    enum {
        FOUND_NOTHING, /* until it is fed again */
        FOUND_BYTES,   /* that may pass */
        FOUND_HEAD,    /* that may pass if its name may */
        FOUND_END,     /* the last bytes; nothing that follows can be judged */
        FOUND_ODDITY,  /* nothing more may pass */
    } kind;
    /* These are good until the inspector's next call. */
    const uint8_t *data;
    size_t size;
    const char *name;     /* of a head; NULL if it gives none, or an address */
    const char *protocol; /* "tcp", "tls" or "http" */
    const char *oddity;
    bool hides_name;
    /* What follows this head depends on the answer, which inspector_hear must be given first. */
    bool asks;
};

typedef struct inspector inspector;

inspector *inspector_new(enum rigor rigor);
void inspector_free(inspector *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inspector, inspector_free)

/* Only after FOUND_NOTHING. */
void inspector_feed(inspector *self, const void *data, size_t size);
struct finding inspector_next(inspector *self);

/* Takes the answer from its first byte on, and says when it has had enough. */
bool inspector_hear(inspector *self, const void *data, size_t size);

/* All that it was fed, if its first finding was a head and it has not been fed since. */
const GByteArray *inspector_seen(const inspector *self);
