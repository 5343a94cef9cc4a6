/* What the last Claim settled for every command. */
#pragma once

#include <sys/types.h>

struct profile {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    char **env;
    char *workdir;
};

extern struct profile profile;
