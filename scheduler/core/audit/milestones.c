#include "scheduler/core/audit/milestones.h"

#include "common/audit/audit.h"
#include "scheduler/core/action.h"
#include "scheduler/core/sandboxes/sandbox.h"

/* Copies its texts into one block with it, since each create makes one. */
static void record(core *c, const struct tenant *tenant, struct audit_note note)
{
    const char **texts[] = { &note.tenant, &note.sandbox, &note.name,
                             &note.actor,  &note.target,  &note.detail };
    size_t size = sizeof note;

    note.type = "lifecycle";
    note.outcome = "ok";
    note.tenant = tenant->name;
    note.tenant_created_us = tenant->record->created_us;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        size += strlen(*texts[i] ?: "") + 1;
    struct audit_note *block = g_malloc(size);
    char *room = (char *)(block + 1);

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const char *text = *texts[i] ?: "";

        *texts[i] = room;
        room = g_stpcpy(room, text) + 1;
    }
    *block = note;
    emit(c, (action){ ACTION_AUDIT, .note = block });
}

void milestone(core *c, const struct sandbox *sandbox, const char *word, const char *actor)
{
    g_autofree char *detail = g_strconcat("node=", sandbox->node->name, NULL);

    record(c, sandbox->tenant,
           (struct audit_note){ .sandbox = sandbox->id,
                                .name = sandbox_name(sandbox),
                                .actor = actor,
                                .action = word,
                                .detail = detail });
}

void milestone_of_snapshot(core *c, const struct tenant *tenant, const PbDocument *snapshot,
                           PbEventType type, const char *actor)
{
    bool created = type == PB_EVENT_TYPE_SNAPSHOT_CREATED;

    record(c, tenant,
           (struct audit_note){ .sandbox = snapshot->snapshot->sandbox_id,
                                .name = snapshot->snapshot->sandbox_name,
                                .actor = actor,
                                .action = created ? "snapshot-created" : "snapshot-deleted",
                                .target = snapshot->name,
                                .detail = actor ? "" : "cause=retention" });
}

void milestone_of_state(core *c, const struct sandbox *sandbox)
{
    g_autofree char *state = pb_enum_word(PB_TYPE(SandboxState), sandbox->state);

    milestone(c, sandbox, g_intern_string(state), NULL);
}
