#include "nodeagent/gateway/machine.h"
#include "nodeagent/gateway/settings.h"
#include "tests/unit/support.h"

static uint32_t ip(const char *text)
{
    uint32_t address = 0;

    assert_true(ipv4_parse(text, &address));
    return address;
}

static guest *guest_with(char *allowed, char *reachable)
{
    guest *made = guest_new();
    PbEgress egress = PB_INIT(Egress);

    egress.mode = PB_NETWORK_MODE_ALLOWLIST;
    egress.allow = &allowed;
    egress.reachable = &reachable;
    egress.n_allow = egress.n_reachable = 1;
    assert_true(guest_update(made, pb_copy(&egress), NULL));
    return made;
}

static void a_machine_is_opened_only_by_a_range_that_means_it(void **state)
{
    static const struct {
        char *reachable;
        const char *address;
        bool here;
        bool open;
    } cases[] = {
        { "0.0.0.0/0", "127.0.0.1", true, false },
        { "127.0.0.0/8", "127.0.0.1", true, true },
        { "127.0.0.0/8:81", "127.0.0.1", true, false },
        { "127.0.1.0/24", "127.0.0.1", true, false },
        { "10.0.0.0/24", "10.0.0.1", true, false },
        { "10.0.0.1", "10.0.0.1", true, true },
        { "10.0.0.0/24", "10.0.0.2", false, false },
        { "10.0.0.2", "10.0.0.2", false, false },
        { "10.0.0.2:80", "10.0.0.2", false, true },
        { "10.0.0.0/24", "10.0.0.3", false, true },
    };

    settings.cluster = g_hash_table_new(NULL, NULL);
    g_hash_table_add(settings.cluster, GUINT_TO_POINTER(ip("10.0.0.2")));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(guest) owner = guest_with("a.test", cases[i].reachable);

        assert_int_equal(!machine_judge(owner, ip(cases[i].address), 80, cases[i].here),
                         cases[i].open);
    }
}

static void each_name_has_its_own_stand_in_and_the_unused_are_forgotten(void **state)
{
    g_autoptr(names) known = names_new();
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    uint32_t busy = names_get(known, "busy.test")->stand_in;
    uint32_t idle = names_get(known, "idle.test")->stand_in;

    names_set_resolution(known, "idle.test", &(struct resolution){ { ip("203.0.113.7") }, 1 });
    assert_string_equal(names_at(known, ip("203.0.113.7"))->name, "idle.test");
    for (int i = 0; i < NAMES_MAX - 1; i++) {
        g_autofree char *name = g_strdup_printf("%x.test", i * 2654435U);
        uint32_t stand_in = names_get(known, name)->stand_in;

        assert_true(is_stand_in(stand_in) && g_hash_table_add(given, GUINT_TO_POINTER(stand_in)));
        assert_string_equal(names_at(known, busy)->name, "busy.test");
    }
    assert_null(names_at(known, idle));
    assert_null(names_at(known, ip("203.0.113.7")));
}

static void no_answer_can_take_over_a_stand_in(void **state)
{
    g_autoptr(names) known = names_new();
    uint32_t stand_in = names_get(known, "a.test")->stand_in;

    names_set_resolution(known, "b.test", &(struct resolution){ { stand_in }, 1 });
    names_set_resolution(known, "b.test", &(struct resolution){ 0 });
    assert_string_equal(names_at(known, stand_in)->name, "a.test");
}

static void a_new_gateway_knows_the_stand_ins_of_listed_names(void **state)
{
    g_autoptr(guest) owner = guest_with("db.test:5432", "10.0.0.0/8");

    assert_string_equal(guest_name_at(owner, stand_in_for("db.test"))->name, "db.test");
    assert_null(guest_name_at(owner, stand_in_for("other.test")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_machine_is_opened_only_by_a_range_that_means_it),
        cmocka_unit_test(each_name_has_its_own_stand_in_and_the_unused_are_forgotten),
        cmocka_unit_test(no_answer_can_take_over_a_stand_in),
        cmocka_unit_test(a_new_gateway_knows_the_stand_ins_of_listed_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
