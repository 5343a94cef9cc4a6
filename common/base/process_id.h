/* A process's id is a prefix, the tag of the node that keeps its record, and a random part. */
#pragma once

#include "common/base/error.h"

#define PROCESS_ID_PREFIX "pr-"
#define NODE_TAG_DIGITS 10

/* The answer to an unknown id, and to one that is another's. */
#define NO_SUCH_PROCESS "there is no such process, or its record has expired; see `paddock ps`"

uint64_t node_tag_of(const char *node);

char *process_id_new(const char *node);

/* Fails with INVALID_ARGUMENT unless it has the form of one. */
bool process_id_read(const char *id, uint64_t *node_tag, GError **err);
