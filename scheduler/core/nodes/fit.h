/* Whether a node can take a sandbox, and if none can, why not. */
#pragma once

#include "scheduler/core/state.h"

/* All that a sandbox needs of a node. */
struct wish {
    const char *dedication; /* its tenant's name if that has nodes of its own, or "" */
    const char *template;
    map labels;
    struct size size;
    const char *digest;           /* of a template in the store, which any node can fetch; or "" */
    const PbMachineKind *machine; /* that its saved memory needs, or NULL */
    bool despite_cordon;
};

/* How near a node comes to taking a sandbox; later is nearer. */
enum fit {
    FIT_NO_NODE,
    FIT_ANOTHER_TENANTS,
    FIT_NO_TEMPLATE,
    FIT_NO_LABELS,
    FIT_TOO_MANY_CPUS,
    FIT_TOO_MUCH_MEMORY,
    FIT_TOO_MUCH_DISK,
    FIT_OTHER_MACHINE,
    FIT_CORDONED,
    FIT_UNLINKED,
    FIT_SLOTS_TAKEN, /* from here on, it is a matter of load */
    FIT_CPUS_TAKEN,
    FIT_MEMORY_TAKEN,
    FIT_PROMISED,
    FIT_YES,
};

enum fit fit_on(const core *c, const struct node *node, const struct wish *wish);

/* Fails, naming the constraint. For a fit before FIT_CORDONED it may look at every node. */
bool fit_explain(const core *c, const struct wish *wish, enum fit nearest, GError **err);

/* NULL if the node does not have that template. */
const char *digest_on(const struct node *node, const char *template);
