/* The guest's users. It reads their files itself, since static code has no NSS. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

typedef struct account {
    uid_t uid;
    gid_t gid;
    GArray *groups; /* of gid_t */
    char **env;     /* the variables that a login would set */
} account;

/* `user` is NAME or UID, with an optional :GROUP or :GID. A number needs no entry. */
account *account_find(const char *user, GError **err);

account *account_ref(account *self);
void account_unref(account *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(account, account_unref)
