#include "tests/unit/support.h"

#include "common/network/bundle.h"

static void an_image_adds_only_single_hosts_to_its_bundles(void **state)
{
    char *hosts[] = { "NPM.test:443", "*.test:443", "0.0.0.0/0:443",   "a.test:*",
                      "203.0.113.1",  "a b:80",     "203.0.113.1:4873" };
    struct bundle_sources sources = { &(PbClusterNetwork)PB_INIT(ClusterNetwork),
                                      .npm_hosts = { hosts, G_N_ELEMENTS(hosts) } };
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);

    bundle_expand("debian", &sources, entries);
    bundle_expand("npm", &sources, entries);
    assert_int_equal(entries->len, 2);
    assert_string_equal(entries->pdata[0], "npm.test:443");
    assert_string_equal(entries->pdata[1], "203.0.113.1:4873");
}

static void tools_are_led_to_each_bundles_first_mirror(void **state)
{
    static char *const given[][2] = { { "npm", "https://n.test/" },
                                      { "pypi", "http://P.test:81/simple" },
                                      { "pypi", "https://second.test/" },
                                      { "debian", "http://d.test/" } };
    PbMirror all[G_N_ELEMENTS(given)], *mirrors[G_N_ELEMENTS(given)];

    for (size_t i = 0; i < G_N_ELEMENTS(given); i++) {
        all[i] = (PbMirror)PB_INIT(Mirror);
        all[i].bundle = given[i][0];
        all[i].url = given[i][1];
        mirrors[i] = &all[i];
    }
    g_auto(GStrv) env = mirror_variables(mirrors, G_N_ELEMENTS(mirrors));
    g_autofree char *text = g_strjoinv(" ", env);
    assert_string_equal(text,
                        "npm_config_registry=https://n.test/ "
                        "PIP_INDEX_URL=http://P.test:81/simple "
                        "UV_DEFAULT_INDEX=http://P.test:81/simple PIP_TRUSTED_HOST=p.test:81");
    g_auto(GStrv) secure = mirror_variables(mirrors + 2, 1);
    assert_null(g_environ_getenv(secure, "PIP_TRUSTED_HOST"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_adds_only_single_hosts_to_its_bundles),
        cmocka_unit_test(tools_are_led_to_each_bundles_first_mirror),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
