#include "tests/unit/support.h"

#include "common/policy/bundle.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_adds_only_single_hosts_to_its_bundles),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
