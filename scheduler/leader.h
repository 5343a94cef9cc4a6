/* Joins the core to its links and to etcd: events from both go in, and its actions come out. */
#pragma once

#include "scheduler/control/control.h"

struct leader_config {
    char *listen;
    identity *identity;
    struct control_config control;
    char **etcd;
    const identity *etcd_identity;
    char *first_tenant, *first_key_hash; /* may be NULL once etcd holds a cluster */
};

/* Listens. The config must last as long as the process. */
bool leader_listen(const struct leader_config *config, GError **err);

/* Whether it leads and can save changes, or stands by. */
bool leader_is_ready(GError **err);

/* Stands by and leads, in turn, until the fiber is cancelled or something cannot be put right. */
void leader_run(GError **err);
