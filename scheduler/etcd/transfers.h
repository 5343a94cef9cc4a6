/* libcurl's multi interface, driven by the loop. */
#pragma once

#include <curl/curl.h>

#include "common/loop/fiber.h"

struct transfers {
    CURLM *multi;
    uv_timer_t timer;
    struct waitq changed; /* some transfer has more of its response, or is done */
};

struct transfer {
    CURL *easy;
    GString *response;
    bool done;
    char error[CURL_ERROR_SIZE]; /* once done: "" unless it failed */
};

/* Lasts as long as the process. */
void transfers_init(struct transfers *self);

/* Takes the handle. */
void transfer_start(struct transfers *self, struct transfer *transfer, CURL *easy);

/* A header or trailer of its response, or "". */
const char *transfer_header(const struct transfer *transfer, const char *name);

/* If it is not done, this closes its connection, which it shares with no other and may be dead. */
void transfer_clear(struct transfers *self, struct transfer *transfer);
