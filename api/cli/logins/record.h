/*
 * Logins on this machine. Each is a JSON object in paddock/logins/NAME/PLACE of the user's config
 * folder, where PLACE stands for a cluster and a tenant: a token goes to no other.
 */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/logins/web.h"

typedef struct account {
    client *api;
    char *place;
    bool is_admin;
} account;

/* Of the key in use. Asks the cluster, once in a process. */
const account *account_find(GError **err);

typedef struct record {
    const char *name;
    char *path;
    json_t *login; /* NULL if there is none */
    int lock;      /* also takes the token endpoint's reply; -1 if the record is only read */
} record;

/* Whether there is a login of that name in any place, or with NULL of any name. One system call. */
bool login_may_exist(const char *name);

/* Of every place, sorted. */
GPtrArray *login_names(void);

record *login_read(const account *who, const char *name, GError **err);

/* The same, keeping other processes out until it is freed. */
record *login_edit(const account *who, const char *name, GError **err);

bool login_save(record *self, GError **err);
bool login_delete(record *self, GError **err);
void login_free(record *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(record, login_free)
