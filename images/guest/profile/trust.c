/*
 * Most tools are led by a variable to a bundle in /run. The system's own bundles are extended too,
 * for programs that read no such variable.
 */
#include "images/guest/profile/trust.h"

#include <glob.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/base/trust.h"
#include "images/guest/base/handlers.h"
#include "images/guest/profile/profile.h"

/* update-ca-certificates takes it from here, and so does our next change to the bundles. */
#define INSTALLED_FOLDER "/usr/local/share/ca-certificates"
#define INSTALLED_FILE INSTALLED_FOLDER "/paddock.crt"
#define SUDOERS_FILE "/etc/sudoers.d/paddock-trust"
#define NODE_VARIABLE "NODE_EXTRA_CA_CERTS"

/* Debian's and Alpine's, Fedora's, SUSE's, OpenSSL's own, and certifi's. */
#define SYSTEM_BUNDLES                                                                             \
    "{/etc/ssl/certs/ca-certificates.crt,/etc/pki/tls/certs/ca-bundle.crt,/etc/ssl/ca-bundle.pem," \
    "/etc/ssl/cert.pem,{/usr,/usr/local,/opt/*}/lib/python3*/*-packages/certifi/cacert.pem}"

static const char *const bundle_variables[] = {
    "SSL_CERT_FILE",     "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
    "PIP_CERT",          "AWS_CA_BUNDLE",  "REQUESTS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO", NODE_VARIABLE,    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "DENO_CERT",
};

static char **given;

static char **set_pair(char **env, const char *pair)
{
    g_auto(GStrv) parts = g_strsplit(pair, "=", 2);

    return g_environ_setenv(env, parts[0], parts[1], TRUE);
}

char **trust_extend_env(char **env)
{
    for (char **pair = given; pair && *pair; pair++)
        env = set_pair(env, *pair);
    return env;
}

/* Empty unless it is a plain file: a pipe would hold this process up for good. */
static GString *read_text(const char *path)
{
    g_autofree char *text = NULL;

    if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        g_file_get_contents(path, &text, NULL, NULL);
    return g_string_new(text);
}

/* No reader sees half of it. It is not synced, since each boot writes it again. */
static bool write_text(const char *path, const char *text, int mode, GError **err)
{
    g_autofree char *fresh = g_strconcat(path, ".new", NULL);

    unlink(fresh);
    if (g_file_set_contents_full(fresh, text, -1, G_FILE_SET_CONTENTS_NONE, mode, NULL) &&
        rename(fresh, path) == 0)
        return true;
    fail_errno(err, "write %s", path);
    unlink(fresh);
    return false;
}

static void add_lines(GString *bundle, const char *text)
{
    if (bundle->len && bundle->str[bundle->len - 1] != '\n')
        g_string_append_c(bundle, '\n');
    g_string_append(bundle, text);
}

/* Only the last copy: the template may have the same among its own roots. */
static GString *read_without(const char *path, const GString *installed)
{
    GString *bundle = read_text(path);
    const char *found = installed->len ? g_strrstr(bundle->str, installed->str) : NULL;

    if (found)
        g_string_erase(bundle, found - bundle->str, (gssize)installed->len);
    return bundle;
}

static GPtrArray *list_system_bundles(void)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(free);
    glob_t found = { 0 };

    glob(SYSTEM_BUNDLES, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *path = realpath(found.gl_pathv[i], NULL);

        /* So that an authority which has been replaced is not read as a root. */
        if (path)
            umount2(path, MNT_DETACH);
        if (path && !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    globfree(&found);
    return paths;
}

/* The system's, and those that the template's own variables lead to. */
static GString *read_roots(const GPtrArray *bundles, const GString *installed, const char *spare)
{
    GString *roots = bundles->len ? read_without(*bundles->pdata, installed) : g_string_new(NULL);

    if (!roots->len)
        g_string_append(roots, spare);
    for (size_t i = 0; roots->len && i < G_N_ELEMENTS(bundle_variables); i++) {
        const char *path = g_environ_getenv(profile.env, bundle_variables[i]);
        g_autoptr(GString) more = read_without(path, installed);

        if (!g_str_has_prefix(path ?: "", GUEST_TRUST_FOLDER) && !strstr(roots->str, more->str))
            add_lines(roots, more->str);
    }
    return roots;
}

static void install(const GPtrArray *bundles, const GString *installed, const char *authorities)
{
    for (unsigned i = 0; i < bundles->len; i++) {
        g_autoptr(GString) bundle = read_without(bundles->pdata[i], installed);

        add_lines(bundle, authorities);
        /* Only on a read-only or full disk: a mount would be in update-ca-certificates' way. */
        if (!write_text(bundles->pdata[i], bundle->str, 0644, NULL))
            mount(GUEST_BUNDLE_FILE, bundles->pdata[i], NULL, MS_BIND, NULL);
    }
    g_mkdir_with_parents(INSTALLED_FOLDER, 0755);
    write_text(INSTALLED_FILE, authorities, 0644, NULL);
}

/* A process that was restored still has the variables that lead here. */
static void withdraw_from_run(void)
{
    g_autoptr(GString) authorities = read_text(GUEST_CA_FILE);
    g_autoptr(GString) roots = read_without(GUEST_BUNDLE_FILE, authorities);

    if (write_text(GUEST_BUNDLE_FILE, roots->str, 0644, NULL))
        write_text(GUEST_CA_FILE, "", 0644, NULL);
}

void trust_withdraw(void)
{
    g_autoptr(GString) installed = read_text(INSTALLED_FILE);
    g_autoptr(GPtrArray) bundles = installed->len || given ? list_system_bundles() : NULL;
    bool whole = true;

    if (given)
        withdraw_from_run();
    g_clear_pointer(&given, g_strfreev);
    if (!installed->len)
        return;
    for (unsigned i = 0; i < bundles->len; i++) {
        g_autoptr(GString) bundle = read_without(bundles->pdata[i], installed);

        whole &= write_text(bundles->pdata[i], bundle->str, 0644, NULL);
    }
    /* Emptied and not removed, since update-ca-certificates may have made links to it. */
    if (whole)
        write_text(INSTALLED_FILE, "", 0644, NULL);
}

static void set_variables(const PbSetTrustRequest *request)
{
    g_autoptr(GString) kept = g_string_new(NULL);

    g_clear_pointer(&given, g_strfreev);
    for (size_t i = 0; i < request->n_placeholders; i++)
        given = set_pair(given, request->placeholders[i]);
    for (size_t i = 0; *request->authorities && i < G_N_ELEMENTS(bundle_variables); i++)
        given = g_environ_setenv(given, bundle_variables[i], GUEST_BUNDLE_FILE, TRUE);
    /* Node.js has roots of its own, and starts more slowly for each one that it is given. */
    if (*request->authorities && !g_environ_getenv(profile.env, NODE_VARIABLE))
        given = g_environ_setenv(given, NODE_VARIABLE, GUEST_CA_FILE, TRUE);
    for (char **pair = given; pair && *pair; pair++)
        g_string_append_printf(kept, "Defaults env_keep += \"%.*s\"\n", (int)strcspn(*pair, "="),
                               *pair);
    write_text(SUDOERS_FILE, kept->str, 0440, NULL);
    for (size_t i = 0; i < request->n_settled; i++)
        given = g_environ_unsetenv(given, request->settled[i]);
}

bool serve_set_trust(const PbSetTrustRequest *request, PbNothing *response, GError **err)
{
    g_autoptr(GPtrArray) bundles = list_system_bundles();
    g_autoptr(GString) installed = read_text(INSTALLED_FILE);
    g_autoptr(GString) roots = read_roots(bundles, installed, request->roots);

    /* A bundle without roots would take the place of those that a tool brings along. */
    if (!roots->len)
        return fail(err, CODE_FAILED_PRECONDITION, "the sandbox has no root certificates");
    add_lines(roots, request->authorities);
    mkdir(GUEST_TRUST_FOLDER, 0755);
    if (!write_text(GUEST_CA_FILE, request->authorities, 0644, err) ||
        !write_text(GUEST_BUNDLE_FILE, roots->str, 0644, err))
        return false;
    install(bundles, installed, request->authorities);
    set_variables(request);
    return true;
}
