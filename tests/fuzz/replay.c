/* Gives a target each file in the working folder: whole, cut short, and with bytes changed. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support.h"

#define CHANGES 300

static void replay(const uint8_t *data, size_t size, GRand *random)
{
    for (size_t part = 0; part <= size; part++) {
        g_autofree uint8_t *start = memcpy(g_malloc(MAX(part, 1)), data, part);

        LLVMFuzzerTestOneInput(start, part);
    }
    for (int i = 0; i < CHANGES; i++) {
        g_autofree uint8_t *changed = g_memdup2(data, size);

        changed[g_rand_int_range(random, 0, (int)size)] = g_rand_int(random);
        LLVMFuzzerTestOneInput(changed, size);
    }
}

static void the_corpus_breaks_no_rule(void **state)
{
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    int files = 0;

    for (const char *name; (name = g_dir_read_name(folder)); files++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(name));
        g_autofree char *data = NULL;
        size_t size;

        assert_true(g_file_get_contents(name, &data, &size, NULL));
        replay((const uint8_t *)data, size, random);
    }
    assert_int_not_equal(files, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_corpus_breaks_no_rule) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
