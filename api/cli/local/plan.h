/* What a local cluster is made of: the choices that outlast one `up`. */
#pragma once

#include "common/base/error.h"

#define NODES_MAX 32

/* Places in `ports`. Node N has PORT_FIRST_NODE + N - 1. Those for metrics follow, in that order.
 */
enum port {
    PORT_ETCD_PEER,
    PORT_ETCD,
    PORT_SCHEDULER,
    PORT_API,
    PORT_FIRST_NODE,
    PORT_SCHEDULER_METRICS = PORT_FIRST_NODE + NODES_MAX,
    PORT_COUNT = 2 * PORT_SCHEDULER_METRICS - PORT_SCHEDULER,
};

typedef struct plan {
    uint64_t nodes;
    double overcommit;
    uint64_t memory_mib; /* for all the nodes together; 0 for a share of the host's */
    char *accelerator;
    char *pool;                 /* as a node reads it; NULL for the node's own default */
    char **node_labels;         /* [NODE:]KEY=VALUE; may be NULL */
    char *images;               /* the folder of templates */
    char *store;                /* NULL for a folder in the home */
    char *doze, *store_grace;   /* as for `pool` */
    uint64_t owner;             /* the uid that the client file is for */
    uint16_t ports[PORT_COUNT]; /* 0 until chosen */
} plan;

/* The defaults, before any `up`. */
plan *plan_new(void);

/* From the home that was entered; the defaults if it has no plan yet. */
plan *plan_load(GError **err);
bool plan_save(const plan *self, GError **err);

void plan_free(plan *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(plan, plan_free)

/* For a program that is not running: keeps its port if that is free, else chooses another. */
bool plan_choose_port(plan *self, unsigned port, GError **err);

/* The KEY=VALUE in a word of `node_labels`; NULL if the word is for another node. */
const char *plan_label_for(const char *word, const char *node);

/* Whether a node has left its finding in the image folder. */
bool plan_kvm_was_tried(const plan *self);

/* Why guests are emulated; NULL if they use KVM, or if no node has found out yet. */
char *plan_emulation_reason(const plan *self);
