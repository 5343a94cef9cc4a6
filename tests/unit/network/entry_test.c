#include "tests/unit/support.h"

#include "common/network/policy.h"

static void entries_have_one_spelling(void **state)
{
    static const char *const cases[][2] = {
        { " Example.COM.\r\n", "example.com" },
        { "*.Example.com:8443", "*.example.com:8443" },
        { "example.com:*", "example.com:*" },
        { "bücher.example", "xn--bcher-kva.example" },
        { "_sip.1password.com", "_sip.1password.com" },
        { "203.0.113.7/32:22", "203.0.113.7:22" },
        { "203.0.113.0/24:*", "203.0.113.0/24" },
        { "0.0.0.0/0:443", "0.0.0.0/0:443" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *canonical = policy_entry_canonical(cases[i][0], &error);

        assert_no_error(error);
        assert_string_equal(canonical, cases[i][1]);
    }
}

static void a_bad_entry_is_refused_with_the_reason(void **state)
{
    g_autofree char *long_label = g_strnfill(64, 'a');
    g_autofree char *huge = g_strnfill(1 << 20, 'a');
    const char *const cases[][2] = {
        { " ", "it is empty" },
        { "https://example.com", "not a URL" },
        { "example.com/simple", "has no path" },
        { "*", "may only stand first" },
        { "a.*.com", "may only stand first" },
        { "*example.com", "may only stand first" },
        { "*.", "1 to 63 characters" },
        { ".example.com", "1 to 63 characters" },
        { "a..com", "1 to 63 characters" },
        { long_label, "1 to 63 characters" },
        { huge, "up to 253 characters" },
        { "\xff.com", "up to 253 characters" },
        { "a.com,b.com", "each entry by itself" },
        { "a\033[2J.com", "\"a\\033[2J.com\"" },
        { "-a.com", "starts or ends with '-'" },
        { "a.com:0", "from 1 to 65535" },
        { "a.com:65536", "from 1 to 65535" },
        { "a.com:", "from 1 to 65535" },
        { "2001:db8::1", "no IPv6" },
        { "[::1]:80", "no IPv6" },
        { "203.0.113", "four numbers" },
        { "203.0.113.256", "four numbers" },
        { "010.0.0.1", "four numbers" },
        { "0x7f.0x1", "does not end in a number" },
        { "*.0.0.1", "does not end in a number" },
        { "10.0.0.0/33", "from 0 to 32" },
        { "10.1.2.3/8", "write 10.0.0.0/8" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(policy_entry_canonical(cases[i][0], &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, cases[i][1]);
    }
}

static void whatever_is_accepted_reads_back_the_same(void **state)
{
    static const char *const pieces[] = { "a",  "B", ".", "*.", "*", ":",  "/", "1",  "10.0.0.0",
                                          "80", "8", "-", " ",  "ü", "。", "ß", "0x", "\xff" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;

    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new("");

        for (int left = g_rand_int_range(random, 1, 7); left > 0; left--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);

        g_autofree char *once = policy_entry_canonical(text->str, NULL);
        if (!once)
            continue;
        g_autofree char *twice = policy_entry_canonical(once, NULL);
        assert_string_equal(twice ? twice : text->str, once);
        assert_true(g_str_is_ascii(once));
        accepted++;
    }
    assert_true(accepted > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_have_one_spelling),
        cmocka_unit_test(a_bad_entry_is_refused_with_the_reason),
        cmocka_unit_test(whatever_is_accepted_reads_back_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
