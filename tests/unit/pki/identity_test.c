#include "tests/unit/support.h"

#include <glib/gstdio.h>

#include "common/pki/proof.h"

static char *verify(const identity *verifier, const identity *shown, const identity *signer,
                    const char *signed_text, GError **err)
{
    g_autoptr(GBytes) signature = proof_sign(signer, signed_text, NULL);

    return proof_verify(verifier, shown->certificate, "challenge",
                        g_bytes_get_data(signature, NULL), g_bytes_get_size(signature), err);
}

static void only_the_holder_of_a_cluster_key_proves_its_name(void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(identity) ca = identity_new_authority("ours", NULL);
    g_autoptr(identity) other_ca = identity_new_authority("ours", NULL);
    g_autoptr(identity) api = identity_issue(ca, API_IDENTITY, NULL, NULL);
    g_autoptr(identity) node = identity_issue(ca, "n1" NODE_IDENTITY_SUFFIX, NULL, NULL);
    g_autoptr(identity) stranger = identity_issue(other_ca, API_IDENTITY, NULL, NULL);
    g_autofree char *name = verify(node, api, api, "challenge", NULL);

    assert_string_equal(name, API_IDENTITY);
    assert_null(verify(node, api, node, "challenge", &error));
    assert_error(&error, CODE_UNAUTHENTICATED, "does not hold");
    assert_null(verify(node, api, api, "an older challenge", &error));
    assert_error(&error, CODE_UNAUTHENTICATED, "does not hold");
    assert_null(verify(node, stranger, stranger, "challenge", &error));
    assert_error(&error, CODE_UNAUTHENTICATED, "not from this cluster's authority");
}

static void a_saved_identity_loads_again_and_a_damaged_one_says_why(void **state)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *key = g_build_filename(folder, "tls.key", NULL);
    g_autoptr(identity) ca = identity_new_authority("ours", NULL);
    g_autoptr(identity) etcd =
        identity_issue(ca, ETCD_IDENTITY, (const char *[]){ "127.0.0.1", "::1", NULL }, NULL);
    GStatBuf status;

    assert_null(identity_load(folder, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "ca.crt");
    assert_true(g_file_set_contents(key, "readable by all", -1, NULL));
    assert_true(identity_save(etcd, folder, NULL));
    assert_int_equal(g_stat(key, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    g_autofree char *with_bom = g_strconcat("\xef\xbb\xbf", etcd->key, NULL);
    assert_true(g_file_set_contents(key, with_bom, -1, NULL));
    g_autoptr(identity) loaded = identity_load(folder, NULL);
    assert_string_equal(loaded->name, ETCD_IDENTITY);
    assert_string_equal(loaded->key, etcd->key);

    assert_true(g_file_set_contents(key, ca->key, -1, NULL));
    assert_null(identity_load(folder, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "tls.key is not the key of tls.crt");
    assert_true(g_spawn_sync(NULL, (char *[]){ "/bin/rm", "-r", folder, NULL }, NULL, 0, NULL, NULL,
                             NULL, NULL, NULL, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_holder_of_a_cluster_key_proves_its_name),
        cmocka_unit_test(a_saved_identity_loads_again_and_a_damaged_one_says_why),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
