/* The certificates by which a cluster's programs know each other. Keys are P-256. */
#pragma once

#include "common/base/error.h"

/* Each certificate has one name, as its common name and as a DNS name. */
#define SCHEDULER_IDENTITY "scheduler.paddock"
#define API_IDENTITY "api.paddock"
#define ETCD_IDENTITY "etcd.paddock"
#define NODE_IDENTITY_SUFFIX ".node.paddock" /* after the node's name */

/* All in PEM. In a folder they are ca.crt, tls.crt and tls.key. */
typedef struct identity {
    char *ca;
    char *certificate;
    char *key;
    char *name;
    unsigned generation; /* grows when the certificate and key have been replaced */
} identity;

identity *identity_load(const char *folder, GError **err);

/* Makes the folder if needed. Only the owner can read the key. */
bool identity_save(const identity *self, const char *folder, GError **err);

void identity_free(identity *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(identity, identity_free)

/* A new certificate authority, whose `ca` is its own certificate. */
identity *identity_new_authority(const char *name, GError **err);

/* Good as a client and as a server. `hosts` adds DNS names or addresses, and may be NULL. */
identity *identity_issue(const identity *authority, const char *name, const char *const *hosts,
                         GError **err);
