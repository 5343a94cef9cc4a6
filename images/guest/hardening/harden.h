/* A hardened sandbox: its commands have no privilege, and can change and run only a little. */
#pragma once

#include "common/base/method.h"
#include "images/guest/base/account.h"

/* Once, after the profile is set. If it fails, the guest must not be used. */
bool harden(const PbClaimRequest *request, GError **err);

bool harden_is_on(void);

/* Makes a hardened root writable, or seals it again. Only while no command can run. */
bool harden_open_root(bool open, GError **err);

/*
 * The user that a call names, or for "" the sandbox's own. A hardened sandbox refuses root, and
 * takes a user's further groups away.
 */
account *admitted_user(const char *user, GError **err);

/* Why an exec failed with this errno. */
const char *harden_explain(int cause);

/* In a new process, while it is still root. Does nothing unless the sandbox is hardened. */
bool harden_self(void);
