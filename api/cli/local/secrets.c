#include "api/cli/local/secrets.h"

#include "api/cli/local/home.h"
#include "api/cli/local/programs.h"
#include "common/base/random.h"
#include "common/pki/identity.h"

#define KEY_FILE "identities/first-key"
#define KEY_BYTES 24

/* With no authority, it is one itself. */
static identity *ensure(const char *folder, const identity *authority, const char *name,
                        GError **err)
{
    static const char *const hosts[] = { "127.0.0.1", NULL };
    g_autofree char *path = g_build_filename("identities", folder, NULL);
    g_autoptr(identity) kept = identity_load(path, NULL);

    if (kept && (!authority || g_str_equal(kept->ca, authority->ca)))
        return g_steal_pointer(&kept);
    g_autoptr(identity) made =
        authority ? identity_issue(authority, name, hosts, err) : identity_new_authority(name, err);
    return made && identity_save(made, path, err) ? g_steal_pointer(&made) : NULL;
}

static bool issue(const char *folder, const identity *authority, const char *name, GError **err)
{
    g_autoptr(identity) issued = ensure(folder, authority, name, err);

    return issued != NULL;
}

bool secrets_ensure_identities(const plan *wanted, GError **err)
{
    /* etcd admits whatever its authority signed, so it has one of its own. */
    g_autoptr(identity) etcd = ensure("etcd-ca", NULL, "Paddock etcd CA", err);
    g_autoptr(identity) cluster = etcd ? ensure("cluster-ca", NULL, "Paddock CA", err) : NULL;

    if (!cluster || !issue("etcd", etcd, ETCD_IDENTITY, err) ||
        !issue("etcd-client", etcd, SCHEDULER_IDENTITY, err) ||
        !issue("scheduler", cluster, SCHEDULER_IDENTITY, err) ||
        !issue("api", cluster, API_IDENTITY, err))
        return false;
    for (unsigned node = PROGRAM_FIRST_NODE; node < program_count(wanted); node++) {
        g_autofree char *name = g_strconcat(program_name(node), NODE_IDENTITY_SUFFIX, NULL);

        if (!issue(program_name(node), cluster, name, err))
            return false;
    }
    return true;
}

char *secrets_ensure_key(GError **err)
{
    g_autofree char *key = NULL;

    if (g_file_test(KEY_FILE, G_FILE_TEST_EXISTS))
        return g_file_get_contents(KEY_FILE, &key, NULL, err) ? g_strstrip(g_steal_pointer(&key))
                                                              : NULL;
    key = random_id("pdk_", KEY_BYTES);
    return home_write(KEY_FILE, key, 0600, err) ? g_steal_pointer(&key) : NULL;
}
