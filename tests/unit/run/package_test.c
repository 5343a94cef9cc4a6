#include "tests/unit/support.h"

#include "common/run/package.h"

static PbRunRequest asking_for(char **names, size_t count)
{
    PbRunRequest request = PB_INIT(RunRequest);

    request.packages = names;
    request.n_packages = count;
    return request;
}

static void each_name_goes_to_its_manager(void **state)
{
    char *names[] = { "requests[socks]>=2.31,<3", "npm:@types/node@^20.1", "pip:zope.interface",
                      "npm:left-pad@latest", "Flask == 3.*" };
    PbRunRequest request = asking_for(names, G_N_ELEMENTS(names));
    g_auto(package_lists) lists = { 0 };
    g_autoptr(GError) error = NULL;

    packages_check(&request, &error);
    assert_no_error(error);
    assert_true(packages_sort(&request, PACKAGE_PIP, &lists, NULL));
    assert_int_equal(lists.names[PACKAGE_PIP]->len, 3);
    assert_string_equal(lists.names[PACKAGE_PIP]->pdata[1], "zope.interface");
    assert_string_equal(lists.names[PACKAGE_NPM]->pdata[0], "@types/node@^20.1");
}

static void a_name_is_never_an_option_a_path_a_url_or_shell(void **state)
{
    char *names[] = {
        "",         "-r",       "--index-url=x",        "pip:-e", "./local", "a/b", "a.whl",
        "a.tar.gz", "a@file:b", "git+https://a.test/b", "a;id",   "$(id)",   "a b", "a\n",
        "a@..",     "gem:a",    "a @ http://a.test/b",  "a@b/c"
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        PbRunRequest request = asking_for(&names[i], 1);
        g_autoptr(GError) error = NULL;

        assert_false(packages_check(&request, &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, "is not a name for");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_name_goes_to_its_manager),
        cmocka_unit_test(a_name_is_never_an_option_a_path_a_url_or_shell),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
