/* Judges a guest's request, and writes it anew with its grants' secrets. It does no I/O. */
#pragma once

#include "common/base/method.h"
#include "nodeagent/gateway/intercept/mask.h"
#include "nodeagent/gateway/intercept/message.h"

typedef struct verdict {
    int status;         /* 0 if it is allowed; otherwise what to answer */
    const char *reason; /* static */
    GPtrArray *grants;  /* the names of those that it uses, or of the one that refuses it */
    char *path;         /* without the query */
    GString *head;      /* for the server */
    mask *mask;         /* for the reply */
    bool opens_websocket;
} verdict;

/* The request has its head, and came on a connection to the server at that name and port. */
verdict *request_judge(const message *request, const PbInterception *interception, const char *name,
                       uint16_t port);

/* Accepts NULL. */
void verdict_free(verdict *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(verdict, verdict_free)
