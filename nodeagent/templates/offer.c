#include "nodeagent/templates/offer.h"

#include <limits.h>
#include <sys/inotify.h>

#include "common/base/defaults.h"
#include "common/base/program.h"
#include "common/daemon/log.h"
#include "common/loop/io.h"
#include "nodeagent/guests/pool.h"
#include "nodeagent/sandboxes/sandbox.h"
#include "nodeagent/storage/cache.h"
#include "nodeagent/templates/import.h"
#include "nodeagent/templates/recipe.h"

static char *archive;
static io *changes;
static uint32_t kept_warm;
static bool (*announcer)(GError **err);

static const struct template *default_template(GError **err)
{
    g_autoptr(GHashTable) names = catalog_names();
    const char *digest = g_hash_table_lookup(names, DEFAULT_TEMPLATE);

    if (!digest)
        fail(err, CODE_FAILED_PRECONDITION,
             "the image folder has no template; run `paddock-image ensure FOLDER base`");
    return digest ? catalog_find(digest, err) : NULL;
}

void templates_locate(void)
{
    archive = program_path("../share/paddock/guest.cpio");
}

const struct template *templates_open(GError **err)
{
    if (!g_file_test(TEMPLATE_NAMES_DIR "/" DEFAULT_TEMPLATE, G_FILE_TEST_EXISTS) &&
        !recipe_ensure(DEFAULT_TEMPLATE, err))
        return NULL;
    if (!catalog_open(archive, err) || !(changes = io_new(inotify_init1(IN_CLOEXEC), err)))
        return NULL;
    if (inotify_add_watch(io_fd(changes), TEMPLATE_NAMES_DIR, IN_CREATE | IN_MOVED_TO | IN_DELETE) <
        0) {
        fail_errno(err, "watch the templates");
        return NULL;
    }
    return default_template(err);
}

static GList *list_in_use(void)
{
    GList *list = sandboxes_list();

    for (GList *link = list; link; link = link->next)
        link->data = ((const sandbox *)link->data)->placement->template_digest;
    return list;
}

bool templates_keep(const struct templates_config *config, uint64_t disk_reserve_mib, GError **err)
{
    return cache_open(&(struct cache_config){ config->cache_mib, disk_reserve_mib, list_in_use },
                      err) &&
           imports_open(config->image_max_mib, err);
}

static bool warm_default(GError **err)
{
    const struct template *template = default_template(err);
    PbSettings usual = PB_INIT(Settings);

    usual.cpus = DEFAULT_CPUS;
    usual.memory_mib = DEFAULT_MEMORY_MIB;
    usual.disk_mib = DEFAULT_DISK_MIB;
    struct size_class class = sandbox_class(template, &usual);
    return template && pool_keep(&class, kept_warm, err);
}

static void follow(void *unused)
{
    char events[sizeof(struct inotify_event) + NAME_MAX + 1];

    for (size_t size = sizeof events; io_read(changes, events, &size, NULL); size = sizeof events) {
        g_autoptr(GError) error = NULL;

        /* If this fails the link is down, and the next one begins with the same. */
        announcer(NULL);
        if (!warm_default(&error))
            log_error("%s", error->message);
    }
}

bool templates_follow(uint32_t warm, bool (*announce)(GError **err), GError **err)
{
    g_autoptr(GError) error = NULL;

    kept_warm = warm;
    announcer = announce;
    fiber_go(follow, NULL);
    if (warm_default(&error))
        return true;
    g_autoptr(GList) held = sandboxes_list();
    if (!held)
        return fail_with(err, error);
    /* A node that can make no new guest must still serve the ones that it has. */
    log_error("%s", error->message);
    return true;
}
