/* Joins the core to its links and to etcd: events from both go in, and its actions come out. */
#pragma once

#include "common/pki/identity.h"

struct leader_config {
    char *listen;
    const identity *identity;
    char **etcd;
    const identity *etcd_identity;
    char *first_tenant, *first_key_hash; /* may be NULL once etcd holds a cluster */
};

/* Listens. The config must last as long as the process. */
bool leader_listen(const struct leader_config *config, GError **err);

/* Stands by and leads, in turn, until the fiber is cancelled or something cannot be put right. */
void leader_run(GError **err);
