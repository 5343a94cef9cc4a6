#include "api/cli/local/store.h"

#include "api/cli/base/values.h"
#include "api/cli/client/home.h"
#include "api/cli/fleet/machine.h"
#include "common/base/file.h"

#define CREDENTIALS_FILE "config/store-credentials"

static bool needs_credentials(const plan *wanted)
{
    return store_is_service(wanted->store) &&
           !g_regex_match_simple("[?&]credentials=", wanted->store, 0, 0);
}

bool local_store_keep_credentials(const plan *wanted, GError **err)
{
    const char *id = variable("AWS_ACCESS_KEY_ID"), *secret = variable("AWS_SECRET_ACCESS_KEY");

    if (!needs_credentials(wanted) || !id || !secret)
        return true;
    g_autofree char *text = g_strdup_printf(
        "[default]\naws_access_key_id = %s\naws_secret_access_key = %s\naws_session_token = %s\n",
        id, secret, variable("AWS_SESSION_TOKEN") ?: "");
    return file_replace(CREDENTIALS_FILE, text, -1, 0600, err);
}

char *local_store_setting(const plan *wanted)
{
    if (!wanted->store)
        return home_path("store");
    if (!needs_credentials(wanted) || !g_file_test(CREDENTIALS_FILE, G_FILE_TEST_EXISTS))
        return g_strdup(wanted->store);
    g_autofree char *path = home_path(CREDENTIALS_FILE);
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);

    return g_strconcat(wanted->store, strchr(wanted->store, '?') ? "&" : "?",
                       "credentials=", escaped, NULL);
}

/* All that is in a store's folder is given to the programs' user. */
static bool check_folder(const char *path, GError **err)
{
    static const char *const ours[] = {
        "audit", "backups", "checks", "content", "lost+found", NULL
    };
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (!g_strv_contains(ours, name))
            return fail(err, CODE_FAILED_PRECONDITION,
                        "the store %s holds files that are not Paddock's; name a new folder", path);
    return true;
}

/* The node does it, since loading libcurl would slow every command. */
bool local_store_check(const plan *wanted, GError **err)
{
    g_autofree char *setting = local_store_setting(wanted);

    return (store_is_service(setting) || check_folder(setting, err)) &&
           home_program_run("paddock-node", "--check-store", setting, err);
}
