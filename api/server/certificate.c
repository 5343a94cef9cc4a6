#include "api/server/certificate.h"

#include "common/daemon/log.h"
#include "common/http/tls.h"
#include "common/loop/fiber.h"

#define POLL_MS 1000

static struct {
    const char *certificate_path;
    const char *key_path;
    identity served;
} files;

static bool reload(GError **err)
{
    g_autofree char *certificate = NULL;
    g_autofree char *key = NULL;
    identity *served = &files.served;

    if (!g_file_get_contents(files.certificate_path, &certificate, NULL, err) ||
        !g_file_get_contents(files.key_path, &key, NULL, err))
        return false;
    if (g_strcmp0(certificate, served->certificate) == 0 && g_strcmp0(key, served->key) == 0)
        return true;
    const identity found = { .certificate = certificate, .key = key };
    g_autoptr(tls) trial = tls_server_new(&found, true, err);
    if (!trial)
        return fail_within(err, "%s and %s: ", files.certificate_path, files.key_path);
    g_free(served->certificate);
    g_free(served->key);
    served->certificate = g_steal_pointer(&certificate);
    served->key = g_steal_pointer(&key);
    served->generation++;
    log_info("serving the certificate in %s", files.certificate_path);
    return true;
}

static void follow(void *arg)
{
    for (bool was_well = true; fiber_sleep(POLL_MS, NULL);) {
        g_autoptr(GError) error = NULL;

        if (!reload(&error) && was_well)
            log_warning("keeping the old certificate: %s", error->message);
        was_well = !error;
    }
}

const identity *certificate_follow(const char *certificate_path, const char *key_path, GError **err)
{
    files.certificate_path = certificate_path;
    files.key_path = key_path;
    if (!reload(err))
        return NULL;
    fiber_go(follow, NULL);
    return &files.served;
}
