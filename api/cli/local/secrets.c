#include "api/cli/local/secrets.h"

#include "api/cli/client/home.h"
#include "api/cli/local/configs.h"
#include "api/cli/local/programs.h"
#include "common/base/file.h"
#include "common/pki/token.h"

#define IDENTITIES "identities"
#define KEY_FILE IDENTITIES "/first-key"

bool secrets_ensure_identities(const plan *wanted, GError **err)
{
    struct machine machine = local_machine(wanted);

    if (!machine_ensure_identities(&machine, IDENTITIES, IDENTITIES, err))
        return false;
    for (unsigned node = PROGRAM_FIRST_NODE; node < program_count(wanted); node++)
        if (!machine_ensure_node(IDENTITIES, program_name(node), err))
            return false;
    return true;
}

char *secrets_ensure_key(GError **err)
{
    g_autofree char *key = NULL;

    if (g_file_test(KEY_FILE, G_FILE_TEST_EXISTS))
        return g_file_get_contents(KEY_FILE, &key, NULL, err) ? g_strstrip(g_steal_pointer(&key))
                                                              : NULL;
    key = secret_new();
    return file_replace(KEY_FILE, key, -1, 0600, err) ? g_steal_pointer(&key) : NULL;
}
