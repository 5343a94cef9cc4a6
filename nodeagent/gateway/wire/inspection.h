/* What the inspector shares with its readers of TLS and of HTTP. */
#pragma once

#include <llhttp.h>

#include "nodeagent/gateway/wire/hello.h"
#include "nodeagent/gateway/wire/inspector.h"

struct inspector {
    enum rigor rigor;
    enum {
        SPEAKS_UNKNOWN,
        SPEAKS_TLS,
        SPEAKS_HTTP
    } speaks;
    bool finished;
    GByteArray *held;
    /* Offsets in `held`. A first line is passed before it is read, lest it be no request. */
    size_t read;
    size_t passed;
    GByteArray *answer;

    struct {
        GByteArray *message; /* so far, without its records' headers */
        bool again;
        struct hello hello;
    } tls;

    struct request {
        llhttp_t llhttp;
        enum {
            BEFORE_BODY,
            AT_BODY,
            IN_BODY,
            AT_END
        } place;
        size_t start; /* of the head, in `held` */
        GString *target;
        GString *field;
        GString *value;
        unsigned hosts;
        bool bad_host;
        bool upgrades;
        bool odd_upgrade; /* to something in which hosts may be named again */
        char name[NAME_SIZE];
    } http;
};

/* Gives out what has been read and not yet passed. */
struct finding inspection_pass(inspector *self, int kind);
struct finding inspection_oddity(inspector *self, const char *oddity);

struct finding tls_next(inspector *self);
bool tls_hear(inspector *self);

void http_begin(inspector *self);
void http_end(inspector *self);
struct finding http_next(inspector *self);
bool http_hear(inspector *self);
