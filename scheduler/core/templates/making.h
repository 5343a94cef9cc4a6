/*
 * Builds and imports under way: one at a time for each name, whoever asks. None is stored. Its
 * callers ask a new leader again, which picks the same node, and that node joins the two orders.
 */
#pragma once

#include "scheduler/core/action.h"

/* What is to be made. One of recipe, image and archive is set. */
struct making_plan {
    const char *tenant; /* whose template it becomes */
    const char *name;
    const char *recipe, *image, *archive;
    bool anew;
    struct node *node; /* that has the archive */
};

struct making {
    char *id, *slot;
    char *tenant, *name, *source, *owner;
    char *asker; /* the tenant whose nodes and login are used */
    int64_t asker_created_us;
    PbMakeOrder *order; /* without what is added as it is sent */

    struct node *node;
    uint32_t link;
    uint64_t call; /* 0 unless its node is at work */
    unsigned attempts;
    int64_t since_ms; /* when it last had a node, or ended */

    char *progress;
    GQueue creators;  /* served again when it is made; they share its failure */
    GQueue followers; /* served again at each change */
    PbTemplate *made; /* once it has ended, one of these two */
    GError *failure;
};

struct makings *makings_new(void);
void makings_free(struct makings *self);

/* NULL unless one is under way for that name. */
struct making *making_of(const core *c, const char *tenant, const char *name);

/* Also finds one that has just ended. */
struct making *making_by_id(const core *c, const char *id);

/* Those under way that will be this tenant's. Free only the array. */
GPtrArray *makings_of(const core *c, const char *tenant);

/* Whether one of that name may begin now. */
bool making_check(const core *c, const struct making_plan *plan, GError **err);

/* Joins the same one, if that is under way. */
struct making *making_begin(core *c, const call *from, const struct making_plan *plan,
                            GError **err);

/* Adds a call to one of its lists, and returns true. */
bool making_await(GQueue *list, call *from);

/* The same for the same key while the nodes are; NULL if none may work for that tenant. */
struct node *maker_choose(const core *c, const char *tenant, const char *key, const char *recipe);
bool fail_no_maker(GError **err);

/* Does nothing for the id of another kind of call. */
void making_answered(core *c, const struct event *answer);
void makings_tick(core *c);
