/* The cache's files, and which of them may go. For this folder alone. */
#pragma once

#include "nodeagent/host/view.h"
#include "nodeagent/vault/vault.h"

#define VAULT_DIR STATE_DIR "/vault"
#define PARTS_DIR VAULT_DIR "/parts"
#define SCRATCH_DIR VAULT_DIR "/scratch"
#define HELD_DIR VAULT_DIR "/held"

char *shelf_path(const char *digest);

/* Keeps it for a few minutes. */
void shelf_touch(const char *digest);

/* Whether the file is the very one, unchanged, that was found to have its digest. */
bool shelf_is_checked(const char *digest);
void shelf_note_checked(const char *digest);

/* Something has been added, or may now go. */
void shelf_trim_soon(void);

void shelf_start(const struct vault_config *given);

/* Adds each part that a hold or a store under way needs. The set borrows until the next wait. */
void holds_list(GHashTable *digests);
void holds_recover(void);

/* The same as a hold, in memory alone. */
void holds_pin(const char *digest, const PbSavedManifest *manifest);
void holds_unpin(const char *digest);
