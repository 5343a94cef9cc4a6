/* Gives a target each file in the working folder: whole, cut short, and with a byte changed. */
#include "tests/unit/support.h"

#include "tests/fuzz/fuzz.h"

/* Of each kind, shared among the files. */
#define VARIANTS 800

static void replay(const uint8_t *data, size_t size, unsigned variants, GRand *random)
{
    LLVMFuzzerTestOneInput(data, size);
    for (unsigned i = 0; i < variants; i++) {
        size_t at = g_rand_int_range(random, 0, (int)size);
        g_autofree uint8_t *start = memcpy(g_malloc(MAX(at, 1)), data, at);
        g_autofree uint8_t *changed = g_memdup2(data, size);

        LLVMFuzzerTestOneInput(start, at);
        changed[at] = g_rand_int(random);
        LLVMFuzzerTestOneInput(changed, size);
    }
}

static void the_corpus_breaks_no_rule(void **state)
{
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    unsigned files = 0;

    while (g_dir_read_name(folder))
        files++;
    assert_int_not_equal(files, 0);
    g_dir_rewind(folder);
    for (const char *name; files && (name = g_dir_read_name(folder));) {
        g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(name));
        g_autofree char *data = NULL;
        size_t size;

        assert_true(g_file_get_contents(name, &data, &size, NULL));
        replay((const uint8_t *)data, size, VARIANTS / files, random);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_corpus_breaks_no_rule) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
