#include "tests/unit/support.h"

#include <glib/gstdio.h>
#include <pwd.h>
#include <sys/wait.h>

#include "common/pki/certificate.h"
#include "common/pki/pem.h"
#include "common/pki/proof.h"
#include "common/pki/token.h"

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

static void remove_folder(char *folder)
{
    assert_true(g_spawn_sync(NULL, (char *[]){ "/bin/rm", "-r", folder, NULL }, NULL, 0, NULL, NULL,
                             NULL, NULL, NULL, NULL));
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
    remove_folder(folder);
}

static void a_request_is_granted_the_name_that_the_authority_chooses(void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(identity) ca = identity_new_authority("ours", NULL);
    g_autofree char *key = key_new();
    g_autofree char *request = request_new(key, NULL);
    g_autofree char *certificate =
        certificate_grant(ca, request, "n1" NODE_IDENTITY_SUFFIX, 1, NULL);
    const identity node = { ca->ca, certificate, key };
    g_autofree char *name = verify(ca, &node, &node, "challenge", NULL);
    g_autoptr(EVP_PKEY) odd = EVP_EC_gen("P-384");
    g_autofree char *odd_key = pem_write_key(odd);
    g_autofree char *odd_request = request_new(odd_key, NULL);

    assert_string_equal(name, "n1" NODE_IDENTITY_SUFFIX);
    assert_null(certificate_grant(ca, odd_request, name, 1, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "P-256");
    assert_null(certificate_grant(ca, certificate, name, 1, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "signing request");
}

static void renewal_keeps_the_key_and_hosts_and_is_due_after_a_third(void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(identity) ca = identity_new_authority("ours", NULL);
    g_autoptr(identity) api =
        identity_issue(ca, API_IDENTITY, (const char *[]){ "a.test", NULL }, NULL);
    g_autoptr(identity) other = identity_issue(ca, API_IDENTITY, NULL, NULL);
    g_autofree char *before = certificate_fingerprint(api->certificate, NULL);
    g_autofree char *renewed = certificate_renew(ca, api->certificate, 3, NULL);
    g_autofree char *after = certificate_fingerprint(renewed, NULL);
    g_autoptr(X509) parsed = pem_read_certificate(renewed, NULL);

    assert_string_equal(before, after);
    assert_int_equal(X509_check_host(parsed, "a.test", 0, 0, NULL), 1);
    assert_false(identity_update(other, renewed, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "not the key");
    assert_int_equal(other->generation, 0);
    assert_true(identity_update(api, renewed, NULL));
    assert_int_equal(api->generation, 1);
    assert_in_range(identity_renews_in_ms(api), 3500000, 3600000);
}

static bool renew_as(const struct passwd *user, identity *own, const char *certificate)
{
    g_autofree char *key = g_build_filename(own->folder, IDENTITY_KEY_FILE, NULL);

    return setgid(user->pw_gid) == 0 && setuid(user->pw_uid) == 0 &&
           identity_update(own, certificate, NULL) && access(key, R_OK) < 0 && unlink(key) < 0;
}

static void a_program_that_gave_up_root_saves_its_certificate_and_nothing_else(void **state)
{
    g_autofree char *private = g_dir_make_tmp(NULL, NULL);
    g_autofree char *folder = g_build_filename(private, "api", NULL);
    g_autoptr(identity) ca = identity_new_authority("ours", NULL);
    g_autoptr(identity) api = identity_issue(ca, API_IDENTITY, NULL, NULL);
    g_autofree char *renewed = certificate_renew(ca, api->certificate, 1, NULL);
    int status = -1;

    assert_true(identity_save(api, folder, NULL));
    g_autoptr(identity) own = identity_load(folder, NULL);
    assert_true(identity_entrust(own, "nobody", NULL));
    pid_t child = fork();
    if (!child)
        _exit(!renew_as(getpwnam("nobody"), own, renewed));
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    g_autoptr(identity) restarted = identity_load(folder, NULL);
    assert_string_equal(restarted->certificate, renewed);
    remove_folder(private);
}

static void a_token_reads_back_only_when_it_is_whole(void **state)
{
    PbJoinToken token = PB_INIT(JoinToken);
    g_autofree char *hash = secret_hash("authority");

    token.url = "https://a.test";
    token.secret = "secret";
    token.authority = hash;
    g_autofree char *text = token_format(&token);
    g_autofree char *pasted = g_strconcat(" ", text, "\r\n", NULL);
    g_autoptr(PbJoinToken) parsed = token_parse(pasted, NULL);

    assert_string_equal(parsed->secret, "secret");
    for (size_t size = strlen(text); size--;) {
        g_autoptr(GError) error = NULL;

        text[size] = '\0';
        assert_null(token_parse(text, &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, "not a whole node token");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_holder_of_a_cluster_key_proves_its_name),
        cmocka_unit_test(a_saved_identity_loads_again_and_a_damaged_one_says_why),
        cmocka_unit_test(a_request_is_granted_the_name_that_the_authority_chooses),
        cmocka_unit_test(renewal_keeps_the_key_and_hosts_and_is_due_after_a_third),
        cmocka_unit_test(a_program_that_gave_up_root_saves_its_certificate_and_nothing_else),
        cmocka_unit_test(a_token_reads_back_only_when_it_is_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
