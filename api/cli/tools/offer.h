/* Serves a sandbox's calls of host tools, in the background. */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/tools/choice.h"

/* Where the commands run. Any part may be NULL, and all must outlast the offer. */
struct tool_place {
    const char *folder;
    const char *branch; /* what rules know as {branch}; by default, the folder's own */
    /* Comes before each command whose rule names the branch, one at a time. */
    bool (*before)(void *arg, GError **err);
    void *arg;
};

typedef struct tool_offer tool_offer;

/* Returns once the sandbox has the commands. With empty words it offers nothing, at no cost. */
tool_offer *tools_offer(client *api, const char *sandbox, const struct tool_words *words,
                        const struct tool_place *place, GError **err);

/* Returns when the offer has ended by itself, and says why. Always false. */
bool tool_offer_await(tool_offer *self, GError **err);

/* Withdraws the tools, and kills the commands that still run. */
void tool_offer_free(tool_offer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tool_offer, tool_offer_free)

/* For `run` and `shell`: offers what their options ask for, until tools_withdraw_given. */
bool tools_prepare_given(PbRunRequest *request, GError **err);
bool tools_offer_given(const char *sandbox, GError **err);
void tools_withdraw_given(void);
