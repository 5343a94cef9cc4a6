/* What the last Claim settled for every command. */
#pragma once

#include "common/base/method.h"
#include "images/guest/base/account.h"

struct profile {
    account *user;
    char **env;
    char *workdir;
    bool hardened;
};

extern struct profile profile;

void profile_set(const PbClaimRequest *request);

/* With its parents. Each folder that is made belongs to the user. */
bool profile_make_folder(const char *folder, GError **err);

/* The variables that a command of that user starts with. */
char **profile_env(const account *user);
