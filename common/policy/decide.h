/* What charters say of one request. */
#pragma once

#include "common/policy/charter.h"
#include "pb.h"

/* A field that is left zero is absent, and matches no rule. The text is only borrowed. */
struct facts {
    yml fields[FIELD_OTHER];
    const yml *context; /* from context_read, or NULL */
    uint64_t earlier_tool_calls;
};

/* NULL and "" leave it absent. */
void facts_set(struct facts *self, enum field field, const char *text);

/* Those of the sandbox that a request is for. */
void facts_set_sandbox(struct facts *self, const PbSettings *settings, const char *name,
                       const char *id);

/* Those of code that is about to run. Without a language, it is a shell's. */
void facts_set_code(struct facts *self, const char *code, const char *language, bool terminal,
                    bool detach);
void facts_set_tool(struct facts *self, const char *name, const char *arguments);

/* A caller's JSON object. Leaves *context alone if the text is empty. */
bool context_read(const char *json, yml **context, GError **err);

/* Its text lasts as long as the charter. */
struct verdict {
    enum ruling action;
    int by;           /* a CHARTER_OF */
    const char *rule; /* NULL if none matched */
    const char *reason;
};

/* If the budget runs out, it denies. For any thread. */
struct verdict charter_decide(const charter *self, const struct facts *facts,
                              struct budget *budget);

/* The strictest of their verdicts. What takes long is done off the loop, so this may wait. */
struct verdict charters_decide(const charters *all, const struct facts *facts);

/* Fails if it denies, with the rule's name and message. */
bool verdict_check(const charters *all, const struct verdict *verdict, GError **err);

/* Lowers a timeout, of which 0 is none, to their caps. */
double charters_cap_timeout(const charters *all, double seconds);
