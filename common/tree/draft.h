/* A file or link that is made under a passing name, and then takes its own in one step. */
#pragma once

#include "common/tree/path.h"

typedef struct draft {
    int folder; /* borrowed */
    int fd;     /* -1 for a link */
    char name[32];
} draft;

/* Each of these blocks, and sets errno on failure. A zeroed draft is one that is not open. */
bool draft_open(draft *self, int folder, unsigned mode);
/* For a file that replaces nothing, which a watch can then tell from the name. */
bool draft_open_first(draft *self, int folder, unsigned mode);
bool draft_link(draft *self, int folder, const ProtobufCBinaryData *target);

/* Gives it its mode, and its time unless that is 0. */
bool draft_seal(draft *self, unsigned mode, int64_t modified_nanos);

/* Replaces whatever has that name, and gives the new entry's stamp; 0 on failure. */
uint64_t draft_commit(draft *self, const char *name);

/* Removes it unless it was committed. */
void draft_clear(draft *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(draft, draft_clear)

bool is_draft_name(const char *name);
bool is_first_draft_name(const char *name);

/* Not for a program whose other threads make files. */
mode_t current_umask(void);
