/* Signed requests to an S3 service, each tried a few times. Any thread may make one. */
#pragma once

#include "common/store/bucket.h"

struct s3_request {
    const char *method;
    const char *key;   /* NULL for the bucket itself */
    const char *query; /* escaped and sorted, as it is signed; may be NULL */
    GBytes *body;      /* of a PUT */
    size_t most;       /* of the reply */
    uint64_t length;   /* set to the length that the reply states */
};

/* Gives the reply's body. Fails with NOT_FOUND only for a missing object. */
GBytes *s3_send(const bucket *to, struct s3_request *request, GError **err);

/* Is given each element as it ends, with its parent's name. */
typedef void (*element_fn)(const char *parent, const char *name, const char *text, void *arg);

/* False unless it is a whole document. */
bool xml_walk(GBytes *document, element_fn visit, void *arg);
