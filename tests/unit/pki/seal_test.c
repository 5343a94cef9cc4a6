#include "common/pki/seal.h"

#include "tests/unit/support.h"

static const struct seal_label label = { "acme", "grant", "openai" };
static const uint8_t nonce[SEAL_NONCE_SIZE] = { 1, 2, 3 };

static bool opens(const struct secret_key *key, struct seal_label as, const void *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(secret_text) secret = unseal(key, &as, data, size, &error);

    assert_int_equal(error_code(error), secret ? CODE_OK : CODE_DATA_LOSS);
    if (secret)
        assert_string_equal(secret, "hunter2");
    return secret != NULL;
}

static void a_secret_opens_only_whole_and_under_its_own_key_and_label(void **state)
{
    const struct secret_key key = { { 7 } }, other = key_derive(&key, "other");
    size_t size;
    g_autofree uint8_t *sealed = g_bytes_unref_to_data(seal(&key, &label, "hunter2", nonce), &size);

    assert_null(memmem(sealed, size, "hunter2", 7));
    assert_true(opens(&key, label, sealed, size));
    assert_false(opens(&other, label, sealed, size));
    assert_false(opens(&key, (struct seal_label){ "rival", "grant", "openai" }, sealed, size));
    assert_false(opens(&key, (struct seal_label){ "acme", "login", "openai" }, sealed, size));
    assert_false(opens(&key, (struct seal_label){ "acme", "grant", "github" }, sealed, size));
    assert_false(opens(&key, (struct seal_label){ "acmeg", "rant", "openai" }, sealed, size));
    for (size_t i = 0; i < size; i++) {
        assert_false(opens(&key, label, sealed, i));
        sealed[i] ^= 1;
        assert_false(opens(&key, label, sealed, size));
        sealed[i] ^= 1;
    }
}

static void a_cluster_key_follows_the_authority_and_the_purpose(void **state)
{
    g_autoptr(identity) ours = identity_new_authority("ours", NULL);
    g_autoptr(identity) theirs = identity_new_authority("theirs", NULL);
    g_auto(GStrv) lines = g_strsplit(ours->key, "\n", -1);
    g_autofree char *crlf = g_strjoinv("\r\n", lines);
    const struct secret_key key = cluster_key(ours, "a"),
                            respelled = cluster_key(&(identity){ .key = crlf }, "a"),
                            for_b = cluster_key(ours, "b"), foreign = cluster_key(theirs, "a");

    assert_memory_equal(&key, &respelled, sizeof key);
    assert_memory_not_equal(&key, &for_b, sizeof key);
    assert_memory_not_equal(&key, &foreign, sizeof key);
}

/* Sealed by another implementation of the same steps, under a key that was made for this test. */
static void a_secret_that_was_stored_at_version_1_still_opens(void **state)
{
    char pem[] = "-----BEGIN PRIVATE KEY-----\n"
                 "MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgYeeljLQ1VxzZivlt\n"
                 "UI8djZo40cqZvvnrTRex295wjA2hRANCAARUrDTcnpI/cW8OCD9pI6OuaIzH8ckK\n"
                 "0F5a1WuhOHsDjmxS18pzpYJyLCsgsFVUbrQauejJKlFNBayt6w/D3vNy\n"
                 "-----END PRIVATE KEY-----\n";
    const struct secret_key key = cluster_key(&(identity){ .key = pem }, "sealing");
    size_t size;
    g_autofree uint8_t *sealed =
        g_base64_decode("AQcHBwcHBwcHBwcHB91jbRD9ClBOAJ8oTx4U/P+9FzSRywld", &size);

    assert_true(opens(&key, label, sealed, size));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_secret_opens_only_whole_and_under_its_own_key_and_label),
        cmocka_unit_test(a_cluster_key_follows_the_authority_and_the_purpose),
        cmocka_unit_test(a_secret_that_was_stored_at_version_1_still_opens),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
