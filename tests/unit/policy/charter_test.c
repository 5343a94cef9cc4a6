#include "tests/unit/support.h"

#include "common/policy/decide.h"

#define RULE(name, condition, rest) "- {name: " name ", condition: {" condition "}, " rest "}\n"

static charter *must_read(const char *text)
{
    g_autoptr(GError) error = NULL;
    charter *self = charter_read(text, &error);

    assert_no_error(error);
    return self;
}

static yml *must_parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    yml *root = yml_read(text, strlen(text), &error);

    assert_no_error(error);
    return root;
}

static struct verdict on_code(charter *tenants, charter *own, const char *code)
{
    struct facts facts = { 0 };

    facts_set_code(&facts, code, "", false, false);
    return charters_decide(&(charters){ { tenants, own } }, &facts);
}

static void yaml_reads_the_same_however_it_was_saved(void **state)
{
    g_autoptr(yml) root = must_parse("\xef\xbb\xbf# note\r\n\r\nbase: &b {x: 1_000, y: no}\r\n"
                                     "more:\r\n  <<: *b\r\n  y: '1'\r\ntext: |\r\n  a\r\n  b\r\n"
                                     "date: 2030-01-02\r\nnone: ~\r\n---\r\n");
    const yml *more = yml_get(root, "more");

    assert_int_equal(more->line, 4);
    assert_true(yml_get(more, "x")->number == 1000);
    assert_int_equal(yml_get(more, "y")->kind, YML_TEXT);
    assert_int_equal(yml_get(yml_get(root, "base"), "y")->kind, YML_BOOL);
    assert_string_equal(yml_get(root, "text")->text, "a\nb\n");
    assert_int_equal(yml_get(root, "date")->kind, YML_TEXT);
    assert_null(yml_get(root, "none"));
}

static void bad_yaml_is_refused_with_its_line(void **state)
{
    g_autofree char *deep = g_strnfill(500000, '[');
    g_autofree char *huge = g_strnfill(YML_BYTES_MAX + 1, '#');
    g_autoptr(GString) laughs = g_string_new("a0: &a0 [x, x, x, x]\n");

    for (int i = 1; i < 25; i++)
        g_string_append_printf(laughs, "a%d: &a%d [*a%d, *a%d, *a%d]\n", i, i, i - 1, i - 1, i - 1);
    const char *const cases[][2] = {
        { "a: 1\n\tb: 2\n", "line 2: found a tab" },
        { "a:\r\n \tb: 2\r\n", "line 2: found a tab; YAML is indented with spaces" },
        { "a: 1\nb: 'open\n", "that starts on line 2" },
        { "a: 1\nb: \xff\n", "line 2: invalid leading UTF-8" },
        { "a: 1\nb: 2\na: 3\n", "line 3: a: this key comes twice" },
        { "a: 1\n---\nb: 2\n", "line 3: a second document" },
        { "a: &a [*a]\n", "line 1: no anchor &a" },
        { "a: !!python/object x\n", "is not supported" },
        { "a: \"x\\0y\"\n", "NUL" },
        { "[a]: 1\n", "a key must be plain text" },
        { "<<: 1\n", "can be merged" },
        { deep, "levels deep" },
        { huge, "over 1 MiB" },
        { laughs->str, "with its aliases spelled out" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(yml_read(cases[i][0], strlen(cases[i][0]), &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, cases[i][1]);
    }
}

static void a_bad_document_is_refused_with_line_and_cause(void **state)
{
    static const char *const cases[][2] = {
        { "# nothing\n", "the policy is empty" },
        { "- a\n", "line 1: expected keys with values" },
        { "name: a\nrule: []\n", "line 2: rule: unknown key" },
        { "defaults:\n  max_cpu: lots\n", "line 2: max_cpu: expected a number" },
        { "defaults:\n  timeout_seconds: 0\n", "line 2: timeout_seconds: 0 is not from" },
        { "defaults:\n  network_default: open\n", "not one of deny, allow" },
        { "network_allowlist:\n- a.test\n- https://b.test\n", "line 3: " },
        { "tool_allowlist: git\n", "expected a list" },
        { "rules:\n-\n", "line 2: a rule needs `name`" },
        { "rules:\n- {name: a, action: deny}\n", "line 2: a rule needs `condition`" },
        { "rules:\n" RULE("a", "field: code, operator: like, value: x", "action: deny"),
          "line 2: operator: \"like\" is not one of eq, ne" },
        { "rules:\n" RULE("a", "field: code, operator: eq", "action: deny"), "needs `value`" },
        { "rules:\n" RULE("a", "field: code, operator: eq, value: x", "action: no"), "not one of" },
        { "rules:\n" RULE("a", "field: code, operator: in, value: 1", "action: deny"),
          "needs a list" },
        { "rules:\n" RULE("a", "field: code, operator: matches, value: '('", "action: deny"),
          "line 2: value: not a regular expression" },
        { "rules:\n" RULE("a", "field: code, operator: matches, value: 'a{,3}'", "action: deny"),
          "write {0,N}" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(charter_read(cases[i][0], &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, cases[i][1]);
    }
}

static void each_operator_means_what_pythons_does(void **state)
{
    /* The field's JSON, the operator and its value, and whether it matches or is an error. */
    static const char *const cases[][4] = {
        { "\"a\"", "eq", "a", "yes" },
        { "1.0", "eq", "1", "yes" },
        { "\"1\"", "eq", "1", "no" },
        { "true", "eq", "1", "yes" },
        { "[1, \"a\"]", "eq", "[1, a]", "yes" },
        { "{\"a\": 1}", "eq", "{a: 2}", "no" },
        { "\"1\"", "ne", "1", "yes" },
        { "null", "ne", "1", "no" },
        { "10", "gt", "9", "yes" },
        { "9", "gt", "9", "no" },
        { "9", "gte", "9", "yes" },
        { "8.5", "gte", "9", "no" },
        { "-1", "lt", "0", "yes" },
        { "0", "lt", "0", "no" },
        { "0", "lte", "0", "yes" },
        { "1", "lte", "0", "no" },
        { "\"b\"", "gt", "a", "yes" },
        { "\"10\"", "gt", "9", "error" },
        { "\"b\"", "in", "[a, b]", "yes" },
        { "\"c\"", "in", "[a, b]", "no" },
        { "\"ell\"", "in", "hello", "yes" },
        { "1", "in", "hello", "error" },
        { "\"c\"", "not_in", "[a, b]", "yes" },
        { "null", "not_in", "[a]", "no" },
        { "\"a\"", "not_in", "[a]", "no" },
        { "1", "not_in", "hello", "error" },
        { "\"hello\"", "contains", "ell", "yes" },
        { "\"hello\"", "contains", "ELL", "no" },
        { "[1, 2]", "contains", "2", "yes" },
        { "{\"k\": 1}", "contains", "k", "yes" },
        { "12", "contains", "1", "error" },
        { "\"\\ud83d\\ude00\"", "contains", "😀", "yes" },
        { "\"x rm  -rf\"", "matches", "'rm\\s+-rf'", "yes" },
        { "\"a\\nb\"", "matches", "'^b'", "no" },
        { "\"É\"", "matches", "'(?i)(?P<n>\\u00e9)'", "yes" },
        { "404", "matches", "'^4'", "yes" },
        { "[]", "matches", "a", "error" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *json = g_strdup_printf("{\"f\": %s}", cases[i][0]);
        g_autofree char *text = g_strdup_printf(
            "rules:\n" RULE("r", "field: f, operator: %s, value: %s", "action: audit"), cases[i][1],
            cases[i][2]);
        g_autoptr(charter) self = must_read(text);
        g_autoptr(yml) context = NULL;

        assert_true(context_read(json, &context, NULL));
        enum ruling action =
            charters_decide(&(charters){ { self } }, &(struct facts){ .context = context }).action;
        const char *found = action == RULING_DENY ? "error" : action == RULING_AUDIT ? "yes" : "no";

        if (!g_str_equal(found, cases[i][3]))
            print_error("%s %s %s gave %s\n", cases[i][0], cases[i][1], cases[i][2], found);
        assert_string_equal(found, cases[i][3]);
    }
}

static void the_highest_priority_decides_and_then_the_files_order(void **state)
{
    g_autoptr(charter) self = must_read(
        "defaults: {action: block}\nrules:\n" RULE(
            "low", "field: code, operator: contains, value: a", "action: deny, priority: -1")
            RULE("first", "field: code, operator: contains, value: b", "action: allow")
                RULE("second", "field: code, operator: contains, value: b", "action: deny")
                    RULE("high", "field: code, operator: contains, value: c",
                         "action: deny, priority: 5"));

    assert_string_equal(on_code(NULL, self, "a").rule, "low");
    assert_string_equal(on_code(NULL, self, "ab").rule, "first");
    assert_string_equal(on_code(NULL, self, "abc").rule, "high");
    assert_int_equal(on_code(NULL, self, "z").action, RULING_BLOCK);
}

static void neither_a_sandbox_nor_a_context_loosens_a_tenants_document(void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(yml) context = NULL;
    g_auto(charters) all = { {
        must_read("name: house\ndefaults: {timeout_seconds: 5}\nrules:\n" RULE(
            "r", "field: code, operator: eq, value: x", "action: deny, message: not x")),
        must_read("inherit: false\ndefaults: {timeout_seconds: 9}\nrules:\n" RULE(
            "r", "field: code, operator: eq, value: x",
            "action: allow, priority: 99, override: true")),
    } };

    assert_true(context_read("{\"code\": \"y\"}", &context, NULL));
    struct facts facts = { .context = context };

    facts_set_code(&facts, "x", "", false, false);
    struct verdict verdict = charters_decide(&all, &facts);

    assert_false(verdict_check(&all, &verdict, &error));
    assert_error(
        &error, CODE_PERMISSION_DENIED,
        "denied by policy \"house\", which the operator set for this tenant: rule \"r\": not x");
    assert_true(charters_cap_timeout(&all, 0) == 5 && charters_cap_timeout(&all, 2) == 2);
}

static void tools_must_be_listed_and_are_counted(void **state)
{
    g_autoptr(charter) some = must_read("tool_allowlist: [a]\ndefaults: {max_tool_calls: 2}");
    g_autoptr(charter) none = must_read("name: n");
    g_autoptr(charter) any = must_read("tool_allowlist: ['*']");
    struct facts facts = { .earlier_tool_calls = 1 };

    facts_set_tool(&facts, "a", "");
    assert_int_equal(charters_decide(&(charters){ { any, some } }, &facts).action, RULING_ALLOW);
    assert_int_equal(charters_decide(&(charters){ { none, some } }, &facts).action, RULING_DENY);
    facts.earlier_tool_calls = 2;
    assert_int_equal(charters_decide(&(charters){ { any, some } }, &facts).action, RULING_DENY);
    assert_false(charter_lists_tool(some, "b"));
}

static void an_expression_that_would_not_end_denies(void **state)
{
    static const char *const slow[] = { "^(a+)+$", "a*a*a*[bc]", "(?=a*[bc])" };
    g_autofree char *code = g_strnfill(1 << 20, 'a');
    struct facts facts = { 0 };

    code[(1 << 20) - 1] = '!';
    facts_set_code(&facts, code, "", false, false);
    for (size_t i = 0; i < G_N_ELEMENTS(slow); i++) {
        g_autofree char *text = g_strdup_printf(
            "rules:\n" RULE("r", "field: code, operator: matches, value: '%s'", "action: allow"),
            slow[i]);
        g_autoptr(charter) self = must_read(text);
        struct verdict verdict = charter_decide(self, &facts, &(struct budget){ 1000 });

        assert_int_equal(verdict.action, RULING_DENY);
        assert_non_null(strstr(verdict.reason, "limits of time"));
    }
    /* This is too long for the loop, but well within a thread's budget. */
    g_autoptr(charter) fair = must_read(
        "rules:\n" RULE("r", "field: code, operator: matches, value: '\\w!'", "action: audit"));

    assert_int_equal(on_code(NULL, fair, code + (1 << 20) - 100000).action, RULING_AUDIT);
}

static void a_callers_word_lifts_no_denial_of_a_tenants(void **state)
{
#define BY_AGENT(rest) RULE("a", "field: agent_id, operator: eq, value: x", rest)
#define BY_CODE(rest) RULE("c", "field: code, operator: eq, value: x", rest)
    static const char *const cases[][2] = {
        { "defaults: {action: deny}\nrules:\n" BY_AGENT("action: allow"), "line 3: any caller" },
        { "rules:\n" BY_CODE("action: deny") BY_AGENT("action: audit, priority: 1"), "agent_id" },
        { "rules:\n" RULE("o", "field: ok, operator: eq, value: 1", "action: allow")
              BY_CODE("action: block"),
          "can set ok" },
        { "rules:\n" BY_CODE("action: deny") BY_AGENT("action: audit") },
        { "defaults: {action: deny}\nrules:\n" BY_AGENT("action: deny") BY_CODE("action: allow") },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(charter) document = must_read(cases[i][0]);
        g_autoptr(GError) error = NULL;

        assert_int_equal(charter_check_binding(document, &error), !cases[i][1]);
        if (cases[i][1])
            assert_error(&error, CODE_INVALID_ARGUMENT, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(yaml_reads_the_same_however_it_was_saved),
        cmocka_unit_test(bad_yaml_is_refused_with_its_line),
        cmocka_unit_test(a_bad_document_is_refused_with_line_and_cause),
        cmocka_unit_test(each_operator_means_what_pythons_does),
        cmocka_unit_test(the_highest_priority_decides_and_then_the_files_order),
        cmocka_unit_test(neither_a_sandbox_nor_a_context_loosens_a_tenants_document),
        cmocka_unit_test(a_callers_word_lifts_no_denial_of_a_tenants),
        cmocka_unit_test(tools_must_be_listed_and_are_counted),
        cmocka_unit_test(an_expression_that_would_not_end_denies),
    };

    return run_tests_on_loop(tests);
}
