/*
 * What a control machine is given: identities and config files for an etcd member, a scheduler and
 * an API server. A local cluster is one such machine, on loopback.
 */
#pragma once

#include "common/pki/backup.h"

#define FIRST_TENANT "default"
#define UNPRIVILEGED_USER "nobody"

struct machine {
    const char *const *hosts;        /* of every control machine */
    unsigned index;                  /* of this one */
    const char *const *public_hosts; /* more names for the API's certificate; may be NULL */
    struct {
        uint16_t api, scheduler, etcd, etcd_peer;
    } ports;
    bool local;             /* no TLS in front of the API, or on the links */
    const char *identities; /* the folder that holds them when the programs run */
    const char *etcd_data;
    const char *store, *audit_spool; /* NULL for the default */
    const char *user;
    double certificate_hours; /* 0 for the default */
};

/*
 * Makes what is missing of the two authorities in one folder, and of the machine's identities in
 * another. They may be the same.
 */
bool machine_ensure_identities(const struct machine *self, const char *authorities,
                               const char *folder, GError **err);

/* The same for a node on that machine. */
bool machine_ensure_node(const char *folder, const char *name, GError **err);

char *machine_etcd_config(const struct machine *self);
char *machine_scheduler_config(const struct machine *self, const char *first_key);
char *machine_api_config(const struct machine *self);

/* The config file of one of Paddock's programs on the machine, as it is put together. */
struct config {
    GKeyFile *file;
    const char *group;
};

/* With the keys that all of them have. `name` is its identity's folder. */
struct config config_begin(const struct machine *machine, const char *group, const char *name,
                           const char *scheme, uint16_t port);

/* Takes the value. */
void config_set(const struct config *self, const char *key, char *value);

/* Frees it, and gives its text. */
char *config_finish(const struct config *self);

/* The scheme may be "". */
char *host_url(const char *scheme, const char *host, uint16_t port);

/* Whether a `store` setting, which may be NULL, is no folder. */
bool store_is_service(const char *setting);

/* Of --store, which may be NULL. Only its programs can tell whether it works. */
bool store_option_check(const char *setting, GError **err);
