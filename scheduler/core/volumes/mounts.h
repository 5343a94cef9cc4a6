/* The volumes in a sandbox's settings. */
#pragma once

#include "common/base/method.h"

/* Checks them, and puts them in one form: by path, so that a folder comes before those within. */
bool mounts_tidy(PbSettings *owned, GError **err);

/* As settings_match. */
bool mounts_match(const PbSettings *asked, const PbSettings *has, GError **err);

/*
 * For a new sandbox that starts from another's saved state. It gets private copies of the source's
 * volumes, and may ask for others only if the source had none.
 */
bool mounts_inherit(const PbSettings *source, const PbSettings *asked, PbSettings *owned,
                    GError **err);

/* Whether a sandbox can go on with another's drives, which must never overwrite a volume. */
bool mounts_can_take(const PbSettings *has, const PbSettings *others);

bool mounts_have_writer(const PbSettings *settings);
