/* What a file or link holds, for when its stamp cannot say whether it has changed. */
#pragma once

#include <openssl/evp.h>

#include "api/workspace/index.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

/* Takes an entry's items in turn. The content is complete after the one without `more`. */
void content_add(struct content *self, EVP_MD_CTX *hash, const PbTreeItem *item);

/* Of the local file or link that had this status. False if it cannot be read, or is changing. */
bool content_read(struct content *self, int folder, const char *name, const struct stat *status);

bool content_has_same_bytes(const struct content *a, const struct content *b);
bool content_equals(const struct content *a, const struct content *b);

/* Whether the local file or link is as it was when it was last synced. */
bool is_as_synced(const struct entry *entry, int folder, const char *name,
                  const struct stat *status);
