/*
 * A hub in a process of its own, which tests can stop and kill. The process is the test program,
 * run again. What it does with a call depends on the text in the request's first field:
 *
 *   "ignore"  no answer              "refuse"  NOT_FOUND
 *   "peers"   how many have joined   "down"    it steps down
 *   "calls N" it makes N calls of Remove on the caller, and answers when they are answered in order
 *   "who"     the peer, the caller's tenant, the request id and whether there is a deadline
 *   "key"     the fingerprint of the peer's key
 *   "drop"    it closes the peer's pipe
 *   a number  an error unless it is one more than the last; anything else is echoed
 *
 * Given an authority, it renews its own certificate and its peers' for TEST_LIFE_SECONDS.
 */
#pragma once

#include "common/link/hub.h"

#define TEST_HEARTBEAT_MS 400
#define TEST_LIFE_SECONDS 4

struct scheduler {
    char *url;
    const identity *identity;
    GPid pid;
    const identity *authority; /* may be NULL */
};

/* A loopback URL with a free port. */
char *free_url(const char *scheme);

/* Term 0 stands by until SIGUSR1, and then leads with term 100. */
void scheduler_start(struct scheduler *self, uint64_t term);
void scheduler_kill(struct scheduler *self);

/* The main function of that process. */
int scheduler_main(void *argv);
