#include "scheduler/core/audit/milestones.h"

#include "common/audit/audit.h"
#include "scheduler/core/action.h"
#include "scheduler/core/sandboxes/sandbox.h"

static const char *keep(char **room, const char *prefix, const char *text)
{
    char *kept = *room;

    *room = g_stpcpy(g_stpcpy(kept, prefix), text) + 1;
    return kept;
}

void milestone(core *c, const struct sandbox *sandbox, const char *word, const char *actor)
{
    static const char on[] = "node=";
    const char *name = sandbox_name(sandbox), *tenant = sandbox->tenant->name;
    const char *node = sandbox->node->name, *key = actor ?: "";
    /* One block, since each create makes one. */
    struct audit_note *note =
        g_malloc(sizeof *note + sizeof sandbox->id + sizeof on + strlen(node) + strlen(name) + 1 +
                 strlen(tenant) + 1 + strlen(key) + 1);
    char *room = (char *)(note + 1);

    *note = (struct audit_note){ "lifecycle", .action = word, .outcome = "ok",
                                 .tenant_created_us = sandbox->tenant->record->created_us };
    note->tenant = keep(&room, "", tenant);
    note->sandbox = keep(&room, "", sandbox->id);
    note->name = keep(&room, "", name);
    note->actor = keep(&room, "", key);
    note->detail = keep(&room, on, node);
    emit(c, (action){ ACTION_AUDIT, .note = note });
}

void milestone_of_state(core *c, const struct sandbox *sandbox)
{
    g_autofree char *state = pb_enum_word(PB_TYPE(SandboxState), sandbox->state);

    milestone(c, sandbox, g_intern_string(state), NULL);
}
