/*
 * Documents: what a tenant keeps by name, such as its templates and grants. The tenant "" is the
 * cluster itself. A tenant's documents are deleted with it.
 */
#pragma once

#include "scheduler/core/core.h"

#define DOCUMENT_PREFIX "document/"

/* The case of a Document's body, such as PB_DOCUMENT_GRANT. */
typedef Paddock__Store__V1__Document__BodyCase document_kind;

/* Lends its arguments: DOCUMENT(tenant, name, GRANT, grant, &record). */
#define DOCUMENT(tenant, name, KIND, field, body)                                                  \
    (&(PbDocument){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Document)), (char *)(tenant), (char *)(name),  \
                    PB_DOCUMENT_##KIND, .field = (void *)(body) })

/* NULL if there is none. It is good until it is stored again or erased. */
const PbDocument *document_find(const core *c, const char *tenant, document_kind kind,
                                const char *name);

/* Up to `most`, by name, from after `after`. Free only the array. */
GPtrArray *documents_list(const core *c, const char *tenant, document_kind kind, const char *after,
                          size_t most);

/* Each takes effect in memory at once, and is written. The new one may borrow from the old. */
void store_document(core *c, const PbDocument *document);
void erase_document(core *c, const PbDocument *document);

/* The rest is for the core's own records. */

GTree *documents_new(void);

/* NULL if it has no body. */
char *document_key(const PbDocument *document);
void document_load(core *c, const PbDocument *document);
void document_unload(core *c, const char *key);
void documents_erase_all(core *c, const char *tenant);
