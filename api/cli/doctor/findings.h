/* What doctor has found, and the checks that add to it. */
#pragma once

#include "api/cli/client/client.h"

struct findings {
    table *rows;
    json_t *checks;
    bool failed;
};

enum verdict {
    VERDICT_OK,
    VERDICT_WARNING,
    VERDICT_FAILED,
};

/* Anything but VERDICT_OK names a remedy. */
void found(struct findings *all, const char *name, enum verdict verdict, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* What a machine that runs guests is set to do. */
struct site {
    const char *images, *accelerator;
    bool in_fleet;
};

void check_guest_host(struct findings *all, const struct site *site);
void check_etcd(struct findings *all);
void check_clock(struct findings *all);
void check_disk(struct findings *all, const char *name, const char *wanted, const char *remedy);

/* `remedy` is for one that has run out. */
void check_certificate(struct findings *all, const char *name, const char *folder,
                       const char *remedy);

/* Whether something takes connections at HOST:PORT, or at a URL. */
bool reach(const char *address, GError **err);

/* Each program that has its file in that folder. False if none has. */
bool check_fleet_machine(struct findings *all, const char *folder);

/* Whether this machine can call the nodes, as an API server must. Only an operator is told them. */
void check_nodes(struct findings *all, client *api);
