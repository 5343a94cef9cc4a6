#include "common/grant/rules.h"

#include "tests/unit/support.h"

#define RULES(...) ((char *[]){ __VA_ARGS__, NULL })

static bool allows(char **rules, const char *method, const char *path)
{
    return rules_judge(rules, g_strv_length(rules), method, path) == NULL;
}

static void the_first_match_decides_and_an_allow_rule_shuts_the_rest(void **state)
{
    char **mixed = RULES("deny * /v1/files/**", "allow GET /v1/**", "allow POST /v1/*/run");
    char **denying = RULES("deny DELETE /**");

    assert_true(allows(mixed, "GET", "/v1"));
    assert_true(allows(mixed, "HEAD", "/v1/models/a/"));
    assert_true(allows(mixed, "POST", "/v1/a/run"));
    assert_false(allows(mixed, "POST", "/v1/a/b/run"));
    assert_false(allows(mixed, "GET", "/v1/files"));
    assert_false(allows(mixed, "GET", "/v10"));
    assert_false(allows(mixed, "GET", "/"));
    assert_true(allows(denying, "GET", "/"));
    assert_false(allows(denying, "DELETE", "/"));
    assert_null(rules_judge(NULL, 0, "GET", "/a/../%zz"));
}

static void stars_stand_for_text_and_for_segments(void **state)
{
    char **rules = RULES("allow * /acme/*.git/**/refs", "allow * /ab*ba");

    assert_true(allows(rules, "GET", "/acme/x.git/refs"));
    assert_true(allows(rules, "GET", "/acme/x.git/refs/a/refs"));
    assert_false(allows(rules, "GET", "/acme/x.git/refs/a"));
    assert_false(allows(rules, "GET", "/acme/x/y.git/refs"));
    assert_true(allows(rules, "GET", "/abba"));
    assert_false(allows(rules, "GET", "/aba"));
}

static void no_spelling_of_a_path_dodges_a_rule(void **state)
{
    static const char *const spellings[] = {
        "/public/../admin/keys",
        "/public/%2e%2E/admin/keys",
        "/public/..%2fadmin/keys",
        "/public/%252e%252e/admin/keys",
        "/public/..;/admin/keys",
        "/public/..\\admin/keys",
        "/public/%c0%ae%c0%ae/admin/keys",
        "/./admin/keys",
        "//admin/keys",
        "/admin//keys",
        "/%61dmin/keys",
        "/admin%2Fkeys",
        "/ADMIN/Keys",
        "/admin/keys/",
        "/admin/keys.",
        "/admin/keys%20",
        "/admin/keys%00",
        "/admin/keys%0a",
        "/admin/keys%3fx",
        "/admin/keys#x",
        "/admin/keys;x",
        "/admin/keys%",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        bool passes = allows(RULES("deny GET /admin/keys"), "GET", spellings[i]) ||
                      allows(RULES("allow GET /public/**"), "GET", spellings[i]);

        assert_string_equal(passes ? spellings[i] : "", "");
    }
    assert_false(allows(RULES("allow GET /public/**"), "GET", "/PUBLIC/a"));
}

static void an_encoded_slash_must_pass_under_both_readings(void **state)
{
    assert_true(allows(RULES("allow GET /npm/**"), "GET", "/npm/@scope%2fname"));
    assert_false(allows(RULES("allow GET /npm/*"), "GET", "/npm/@scope%2fname"));
    assert_false(allows(RULES("deny * /projects/*/keys"), "GET", "/projects/a%2Fb/keys"));
}

static void a_rule_is_tidied_or_refused_with_the_reason(void **state)
{
    static const char *const bad[][2] = {
        { "", "three words" },
        { "allow /v1", "three words" },
        { "permit GET /", "allow or" },
        { "allow GET,PUT /", "one method" },
        { "allow GET v1", "start with" },
        { "allow GET /a/../b", "\"..\"" },
        { "deny GET /a?b=c", "query" },
        { "deny GET /a**", "one *" },
    };
    g_autofree char *tidied = rule_canonical(" Allow \t get /V1/** ", NULL);
    GError *error = NULL;

    assert_string_equal(tidied, "allow GET /V1/**");
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        assert_null(rule_canonical(bad[i][0], &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, bad[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_match_decides_and_an_allow_rule_shuts_the_rest),
        cmocka_unit_test(stars_stand_for_text_and_for_segments),
        cmocka_unit_test(no_spelling_of_a_path_dodges_a_rule),
        cmocka_unit_test(an_encoded_slash_must_pass_under_both_readings),
        cmocka_unit_test(a_rule_is_tidied_or_refused_with_the_reason),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
