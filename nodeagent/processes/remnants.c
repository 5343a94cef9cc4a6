#include "nodeagent/processes/remnants.h"

#include "common/daemon/log.h"
#include "common/loop/fiber.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/storage/ledger.h"

#define LOOK_MS 60000
#define ASK_MS 30000
#define ASKED_AT_ONCE 1000

static PbKeepings *ask(void *const *records, size_t count, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(ASK_MS);
    g_autoptr(PbKeepings) kept = pb_copy(&(PbKeepings)PB_INIT(Keepings));

    kept->keepings = g_new(PbKeeping *, count);
    while (kept->n_keepings < count) {
        const PbProcessRecord *record = records[kept->n_keepings];
        PbKeeping keeping = PB_INIT(Keeping);

        keeping.tenant = record->tenant;
        keeping.created_us = record->sandbox_created_us;
        kept->keepings[kept->n_keepings++] = pb_copy(&keeping);
    }
    return scheduler_ask(METHOD_FIND_REMNANTS, kept, err);
}

static bool look(GError **err)
{
    g_autoptr(GPtrArray) oldest = ledger_list_oldest(err);

    for (unsigned at = 0; oldest && at < oldest->len; at += ASKED_AT_ONCE) {
        g_autoptr(PbKeepings) gone =
            ask(oldest->pdata + at, MIN(oldest->len - at, ASKED_AT_ONCE), err);

        if (!gone)
            return false;
        for (size_t i = 0; i < gone->n_keepings; i++)
            if (!ledger_purge(gone->keepings[i]->tenant, gone->keepings[i]->created_us, err))
                return false;
    }
    return oldest != NULL;
}

static void keep_looking(void *unused)
{
    do {
        g_autoptr(GError) error = NULL;

        if (scheduler_is_linked(NULL) && !look(&error))
            log_warning("deleted tenants' logs were not looked for or removed: %s", error->message);
    } while (fiber_sleep(LOOK_MS, NULL));
}

void remnants_start(void)
{
    fiber_go(keep_looking, NULL);
}
