/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka's fail() would hide the project's own. */
#include <cmocka.h>
#undef fail

#include "common/base/error.h"

/* Checks an error's code and a part of its message, then clears it. */
#define assert_error(error, code, part) assert_error_at(error, code, part, __FILE__, __LINE__)
void assert_error_at(GError **error, enum code code, const char *part, const char *file, int line);

/* Checks that there is no error, showing its message if there is. */
#define assert_no_error(error) assert_string_equal((error) ? (error)->message : "", "")

/* Runs the tests inside a fiber, so that they may wait. Returns main's exit status. */
#define run_tests_on_loop(tests) run_tests_in_fiber(tests, G_N_ELEMENTS(tests))
int run_tests_in_fiber(const struct CMUnitTest *tests, size_t count);
