/* The parts that a guest rests on, as links in its disk's folder. A list of parts owns them. */
#pragma once

#include "nodeagent/storage/drives.h"

/* The files of a capture that is under way. */
#define SCRATCH "scratch-"

/* For those that a crash has left. */
void scratch_files_remove(const disk *owner);

/* Fetches it, and has it checked. */
bool part_link(const disk *owner, const PbPart *part, const PbSavedKeys *keys, GError **err);
bool parts_link(const disk *owner, PbPart *const *parts, size_t count, const PbSavedKeys *keys,
                GError **err);

/* Moves a finished file to the vault, and links it. */
PbPart *part_keep(const disk *owner, const char *path, bool shared, GError **err);

/* Lets a guest's uid write a file, which is made if it is not there. Blocks. */
bool file_lend(const char *path, uid_t uid, GError **err);

/* Gives it read-only, once nobody can write it any more; or -1. Blocks. */
int file_take_back(const char *path, GError **err);

/* Takes the part. */
void parts_append(PbPart ***parts, size_t *count, PbPart *part);
void parts_remove(PbPart **parts, size_t *count, size_t index);

/* Unlinks scratch files, and the parts that neither the drives nor a note rest on. */
void parts_prune(const disk *owner, const PbDriveList *drives, PbGuestNote *const *notes,
                 size_t count);
