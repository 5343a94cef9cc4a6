#include "api/server/summary.h"

#include "common/json/json.h"
#include "tests/unit/support.h"

/* Gives "TARGET | DETAIL". */
static const char *summary_of(enum method_id method, const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    void *request = pb_from_json(methods[method].request, json, &error);
    g_autoptr(GString) target = g_string_new(NULL);
    g_autoptr(GString) detail = g_string_new(NULL);

    assert_no_error(error);
    summarise(unwrapped(request), target, detail);
    pb_free(request);
    g_string_append_printf(target, " | %s", detail->str);
    return g_intern_string(target->str);
}

static void a_command_is_given_without_its_input_or_its_variables_values(void **state)
{
    assert_string_equal(
        summary_of(METHOD_RUN_STREAM,
                   "{\"start\": {\"sandbox\": \"web\", \"session\": \"s3cret\", \"argv\": "
                   "[\"echo\", \"a b\", \"\"], \"env\": {\"KEY\": \"s3cret\"}, \"stdin\": \"AAAA\","
                   "\"timeoutSeconds\": 0, \"labels\": {\"team\": \"x outcome=ok\"},"
                   "\"settings\": {\"cpus\": 0.5, \"env\": {\"B\": \"s3cret\"}}}}"),
        "echo 'a b' '' | session=(hidden) settings.cpus=0.5 settings.env=B env=KEY "
        "timeout_seconds=0 stdin=(hidden) labels=team:'x outcome=ok'");
}

static void secrets_stay_out_even_where_they_do_not_belong(void **state)
{
    assert_string_equal(summary_of(METHOD_ADD_GRANT, "{\"name\": \"ai\", \"value\": \"s3cret\", "
                                                     "\"domains\": [\"a.test\", \"u:p@b.test\"]}"),
                        "ai | value=(hidden) domains=a.test,'(hidden)'");
    assert_string_equal(summary_of(METHOD_ADD_GRANT, "{\"header\": \"X-Key: s3cret\", "
                                                     "\"variables\": [\"A\", \"B=s3cret\"]}"),
                        " | header='(hidden)' variables=A,'(hidden)'");
    assert_string_equal(summary_of(METHOD_REVOKE_KEY, "{\"id\": \"pdk_00\"}"), "(hidden) | ");
    assert_string_equal(summary_of(METHOD_IMPORT_TEMPLATE, "{\"image\": \"u:p@r.test/a\"}"),
                        "(hidden) | ");
    assert_string_equal(summary_of(METHOD_IMPORT_TEMPLATE, "{\"image\": \"a@sha256:00\"}"),
                        "a@sha256:00 | ");
    assert_string_equal(summary_of(METHOD_SET_REGISTRY_LOGIN,
                                   "{\"registry\": \"r.test\", \"password\": \"s3cret\"}"),
                        "r.test | password=(hidden)");
    assert_string_equal(
        summary_of(METHOD_RESTORE_CLUSTER, "{\"page\": {\"records\": [{\"key\": \"s3cret\"}]}}"),
        " | page.records=(hidden)");
    assert_string_equal(summary_of(METHOD_WRITE_FILE, "{\"path\": \"/a\", \"text\": \"s3cret\"}"),
                        "/a | text=(hidden)");
}

static void each_methods_audit_type_is_one_that_can_be_searched_for(void **state)
{
    for (const struct method *method = methods; method < methods + METHOD_COUNT; method++) {
        g_autofree char *word = g_ascii_strup(method->audit, -1);
        g_autofree char *name = g_strconcat("AUDIT_TYPE_", word, NULL);
        bool known =
            !*word || protobuf_c_enum_descriptor_get_value_by_name(PB_TYPE(AuditType), name);

        assert_string_equal(known ? "" : method->path, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_is_given_without_its_input_or_its_variables_values),
        cmocka_unit_test(secrets_stay_out_even_where_they_do_not_belong),
        cmocka_unit_test(each_methods_audit_type_is_one_that_can_be_searched_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
