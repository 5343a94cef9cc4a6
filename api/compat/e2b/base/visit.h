/* A request for a service inside a sandbox, once it is known who makes it and for which sandbox. */
#pragma once

#include "common/http/exchange.h"

#define E2B_ENVD_PORT 49983
#define E2B_INTERPRETER_PORT 49999
/* The least that turns on every feature of the clients. */
#define E2B_ENVD_VERSION "0.6.4"

/* Its token or signature is good, and the sandbox is running or may be woken. */
struct e2b_visit {
    http_exchange *exchange;
    const char *key_hash; /* for inner_open */
    const char *sandbox;  /* Paddock's id */
    unsigned port;
};

/* Answers as E2B does for a sandbox that is dead, unknown or paused. */
void e2b_answer_gone(const struct e2b_visit *visit);

/* Whether it is one of those by now. For after a failure: it asks the scheduler. */
bool e2b_is_gone(const struct e2b_visit *visit);
