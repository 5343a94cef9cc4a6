#include "nodeagent/gateway/intercept/mask.h"

#include "tests/unit/support.h"

#define SECRET "sk-sk-0123456789"

static void a_stream_is_masked_wherever_it_is_cut(void **state)
{
    static const char text[] = "a sk-sk-" SECRET SECRET " sk-sk-01234 end sk-s";
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);

    for (int round = 0; round < 2000; round++) {
        g_autoptr(mask) secrets = mask_new();
        g_autoptr(GString) all = g_string_new(NULL);

        mask_add(secrets, SECRET);
        for (size_t at = 0, size; at < strlen(text); at += size) {
            size = g_rand_int_range(dice, 0, 12);
            size = MIN(size, strlen(text) - at);
            g_autoptr(GString) part = g_string_new_len(text + at, (gssize)size);

            mask_part(secrets, part, at + size < strlen(text));
            g_string_append(all, part->str);
        }
        assert_true(g_regex_match_simple(
            "^a sk-sk-(?=.{32} )((s|sk|sk-)?\\*{13,16}){2} sk-sk-01234 end sk-s$", all->str, 0, 0));
    }
}

static void nothing_is_delayed_by_a_chance_match_or_when_it_may_be_the_last(void **state)
{
    g_autoptr(mask) secrets = mask_new();
    g_autoptr(GString) part = g_string_new("short ask");

    mask_add(secrets, SECRET);
    mask_add(secrets, "short");
    mask_part(secrets, part, true);
    assert_string_equal(part->str, "short ask");
    mask_part(secrets, g_string_assign(part, " sk-sk-01"), false);
    assert_string_equal(part->str, " sk-sk-01");
    mask_part(secrets, g_string_assign(part, "23456789!"), false);
    assert_string_equal(part->str, "********!");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_is_masked_wherever_it_is_cut),
        cmocka_unit_test(nothing_is_delayed_by_a_chance_match_or_when_it_may_be_the_last),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
