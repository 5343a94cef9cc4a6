#include "tests/unit/support.h"

#include <string.h>

#include "common/loop/fiber.h"

void assert_error_at(GError **error, enum code code, const char *part, const char *file, int line)
{
    const char *message = *error ? (*error)->message : "no error";

    if (!*error || (*error)->code != (int)code || !strstr(message, part)) {
        print_error("expected %s \"%s\", got %s \"%s\"\n", code_name(code), part,
                    code_name(error_code(*error)), message);
        _fail(file, line);
    }
    g_clear_error(error);
}

struct suite {
    const struct CMUnitTest *tests;
    size_t count;
};

static int run_suite(void *arg)
{
    const struct suite *suite = arg;

    return _cmocka_run_group_tests("tests", suite->tests, suite->count, NULL, NULL);
}

int run_tests_in_fiber(const struct CMUnitTest *tests, size_t count)
{
    return fiber_main(run_suite, &(struct suite){ tests, count });
}
