/* What every file call starts with: whose rights it has, and which path it means. */
#pragma once

#include "common/tree/path.h"
#include "images/guest/base/account.h"

typedef struct file_call {
    account *user;
    char *path;    /* absolute */
    bool any_file; /* the user may reach what root may */
} file_call;

bool file_call_begin(file_call *self, const char *user, const char *path, GError **err);
void file_call_clear(file_call *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(file_call, file_call_clear)

/* From the working folder. `field` names it in an error. */
char *absolute_path(const char *field, const char *path, GError **err);

/* Runs fn on another thread, which has the user's rights and no others meanwhile. */
bool as_user(const file_call *call, bool (*fn)(void *arg, GError **err), void *arg, GError **err);
