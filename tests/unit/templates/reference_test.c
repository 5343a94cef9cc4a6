#include "common/templates/reference.h"

#include "tests/unit/support.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void each_spelling_of_an_image_has_one_name(void **state)
{
    static const struct {
        const char *text, *name, *full;
    } cases[] = {
        { "python:3.12", "python:3.12", "docker.io/library/python:3.12" },
        { "Index.Docker.io/library/python:3.12", "python:3.12", "docker.io/library/python:3.12" },
        { "alpine", "alpine:latest", "docker.io/library/alpine:latest" },
        { "team/a__b.c:V1", "team/a__b.c:V1", "docker.io/team/a__b.c:V1" },
        { "library/a/b", "library/a/b:latest", "docker.io/library/a/b:latest" },
        { "docker.io/a.b/c", "docker.io/a.b/c:latest", "docker.io/a.b/c:latest" },
        { "localhost/app", "localhost/app:latest", "localhost/app:latest" },
        { "[::1]:5000/app:1", "[::1]:5000/app:1", "[::1]:5000/app:1" },
        { "ghcr.io/a/b:1@sha256:" HEX, "ghcr.io/a/b@sha256:" HEX, "ghcr.io/a/b@sha256:" HEX },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *spellings[] = { cases[i].text, cases[i].name, cases[i].full };

        for (size_t j = 0; j < G_N_ELEMENTS(spellings); j++) {
            g_autoptr(reference) image = reference_parse(spellings[j], NULL);

            assert_non_null(image);
            assert_string_equal(image->name, cases[i].name);
            assert_string_equal(image->full, cases[i].full);
        }
    }
}

static void what_is_no_reference_is_refused(void **state)
{
    g_autofree char *huge = g_strnfill(100000, 'a');
    const char *cases[] = { "",
                            "Python:3",
                            "a:",
                            "a//b",
                            "a/../b",
                            "/etc/passwd",
                            "-x:1",
                            "a:1\n",
                            "a b:1",
                            "a@sha256:abc",
                            "https://a.b/c",
                            "a.b:99999/c",
                            "u@a.b/c:1",
                            "a.b/c?d",
                            "\xff:1",
                            huge };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(reference_parse(cases[i], &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, "not an image's reference");
    }
}

static void a_list_covers_whole_hosts_at_their_own_ports(void **state)
{
    const char *const list[] = { "a.test", "*.b.test", "127.0.0.1:5000", "[::1]:5000", NULL };
    const char *inside[] = { "a.test", "A.test:443", "x.y.b.test", "127.0.0.1:5000", "[::1]:5000" };
    const char *outside[] = { "a.test:80", "xa.test",   "a.test.c.test", "b.test",
                              "xb.test",   "127.0.0.1", "[::1]" };

    for (size_t i = 0; i < G_N_ELEMENTS(inside); i++)
        assert_true(registries_include(list, inside[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(outside); i++)
        assert_false(registries_include(list, outside[i]));
    assert_true(registries_allow(list, "::1", 5000));
    assert_null(registry_parse("*", true, NULL));
    assert_null(registry_parse("*.a.test", false, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_of_an_image_has_one_name),
        cmocka_unit_test(what_is_no_reference_is_refused),
        cmocka_unit_test(a_list_covers_whole_hosts_at_their_own_ports),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
