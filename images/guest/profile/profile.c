#include "images/guest/profile/profile.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "images/guest/profile/cpu.h"
#include "images/guest/profile/trust.h"
#include "images/guest/tools/tools.h"

struct profile profile;

void profile_set(const PbClaimRequest *request)
{
    static char *user;

    if (g_strcmp0(user, request->user) != 0) {
        g_free(user);
        g_clear_pointer(&profile.user, account_unref);
        user = g_strdup(request->user);
        /* A tenant who removed the account can still reach the sandbox's files. */
        profile.user = account_find(user, NULL) ?: account_find("root", NULL);
    }
    g_strfreev(profile.env);
    profile.env = g_new0(char *, request->n_env + 1);
    for (size_t i = 0; i < request->n_env; i++)
        profile.env[i] = g_strdup(request->env[i]);
    g_free(profile.workdir);
    profile.workdir = g_strdup(request->workdir);
    profile.hardened |= request->hardened;
}

char **profile_env(const account *user)
{
    char **env = g_strdupv(user->env);

    for (char **pair = profile.env; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);

        env = g_environ_setenv(env, parts[0], parts[1], TRUE);
    }
    return cpu_extend_env(shelf_extend_env(trust_extend_env(env)));
}

bool profile_make_folder(const char *folder, GError **err)
{
    g_autofree char *path = g_strconcat(folder, "/", NULL);

    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!g_file_test(path, G_FILE_TEST_IS_DIR) &&
            (mkdir(path, 0755) < 0 || chown(path, profile.user->uid, profile.user->gid) < 0))
            return fail(err, CODE_INVALID_ARGUMENT, "cannot make the folder %s: %s", path,
                        g_strerror(errno));
    }
    return true;
}
