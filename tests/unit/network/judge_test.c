#include "tests/unit/support.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/network/policy.h"
#include "common/network/rules.h"

#define ALLOWLIST PB_NETWORK_MODE_ALLOWLIST
#define FULL PB_NETWORK_MODE_FULL

/* Lists are separated by spaces. */
struct terms {
    PbNetworkMode mode;
    const char *allow, *deny, *ceiling, *reachable;
};

static char **split(const char *list, size_t *count)
{
    char **words = g_strsplit(list ? list : "", " ", -1);

    *count = g_strv_length(words);
    return words;
}

static policy *policy_of(struct terms terms)
{
    PbEgress egress = PB_INIT(Egress);
    g_auto(GStrv) allow = egress.allow = split(terms.allow, &egress.n_allow);
    g_auto(GStrv) deny = egress.deny = split(terms.deny, &egress.n_deny);
    g_auto(GStrv) ceiling = egress.ceiling = split(terms.ceiling, &egress.n_ceiling);
    g_auto(GStrv) reachable = egress.reachable = split(terms.reachable, &egress.n_reachable);

    egress.mode = terms.mode;
    egress.capped = terms.ceiling != NULL;
    return policy_new(&egress, NULL);
}

#define POLICY(...) policy_of((struct terms){ __VA_ARGS__ })

static uint32_t ip(const char *text)
{
    return ntohl(inet_addr(text));
}

static const char *tcp(const policy *self, const char *host, uint16_t port)
{
    bool named = !g_ascii_isdigit(*host);

    return policy_judge(self, named ? host : NULL, named ? 0 : ip(host), port, false);
}

static void a_wildcard_matches_any_depth_but_not_the_name_itself(void **state)
{
    g_autoptr(policy) self = POLICY(ALLOWLIST, "*.a.test");

    assert_null(tcp(self, "x.a.test", 443));
    assert_null(tcp(self, "y.x.a.test", 80));
    assert_string_equal(tcp(self, "a.test", 443), "not on the allowlist");
    assert_non_null(tcp(self, "xa.test", 443));
    assert_non_null(tcp(self, "a.test.b.test", 443));
    assert_non_null(tcp(self, ".a.test", 443));
    assert_non_null(tcp(self, "", 443));
}

static void a_bare_name_allows_the_web_and_a_bare_address_every_port(void **state)
{
    g_autoptr(policy) self = POLICY(ALLOWLIST, "a.test db.test:5432 all.test:* 203.0.113.0/25");

    assert_non_null(tcp(self, "a.test", 22));
    assert_null(tcp(self, "db.test", 5432));
    assert_non_null(tcp(self, "db.test", 443));
    assert_null(tcp(self, "all.test", 22));
    assert_null(tcp(self, "203.0.113.127", 22));
    assert_non_null(tcp(self, "203.0.113.128", 22));
    assert_non_null(policy_judge(self, "b.test", ip("203.0.113.1"), 443, false));
    assert_non_null(policy_judge(self, NULL, ip("203.0.113.1"), 443, true));
}

static void deny_wins_on_every_port_unless_it_names_one(void **state)
{
    g_autoptr(policy) self =
        POLICY(ALLOWLIST, "*.a.test:* 203.0.113.0/24", "x.a.test y.a.test:22 203.0.113.9");

    assert_string_equal(tcp(self, "x.a.test", 22), "on the deny list");
    assert_non_null(policy_judge_lookup(self, "x.a.test"));
    assert_non_null(tcp(self, "y.a.test", 22));
    assert_null(tcp(self, "y.a.test", 23));
    assert_null(policy_judge_lookup(self, "y.a.test"));
    assert_non_null(tcp(self, "203.0.113.9", 443));
    assert_non_null(policy_judge_address(self, ip("203.0.113.9"), 443));
}

static void only_full_carries_udp_and_a_ceiling_caps_it(void **state)
{
    g_autoptr(policy) none = POLICY(PB_NETWORK_MODE_UNSPECIFIED, "a.test");
    g_autoptr(policy) full = POLICY(FULL);
    g_autoptr(policy) capped = POLICY(FULL, .ceiling = "a.test");

    assert_string_equal(policy_judge_lookup(none, "a.test"), "the sandbox has no network");
    assert_null(policy_judge(full, NULL, ip("203.0.113.1"), 443, true));
    assert_null(tcp(capped, "a.test", 443));
    assert_non_null(policy_judge(capped, "a.test", 0, 443, true));
    assert_string_equal(policy_judge_lookup(capped, "b.test"), "outside the tenant's ceiling");
}

static void an_address_cannot_pass_as_a_name(void **state)
{
    static const char *const spellings[] = { "127.1", "2130706433", "0x7f000001", "0177.0.0.0x1" };
    g_autoptr(policy) full = POLICY(FULL);

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        assert_string_equal(policy_judge_lookup(full, spellings[i]), "not a host name");
    assert_null(policy_judge_lookup(full, "127.0x1.test"));
}

static void shut_ranges_open_only_as_the_operator_says(void **state)
{
    static const char *const by_range[] = { "127.0.0.1",      "10.255.255.255", "172.16.0.0",
                                            "172.31.255.255", "192.168.1.1",    "169.254.0.1",
                                            "100.127.0.1",    "198.19.0.1",     "240.0.0.1" };
    static const char *const harder[] = { "169.254.169.254", "168.63.129.16", "100.64.0.3",
                                          "0.0.0.0",         "224.0.0.251",   "255.255.255.255" };
    static const char *const public[] = { "9.255.255.255", "172.15.255.255", "172.32.0.0",
                                          "100.128.0.0", "203.0.113.1" };
    g_autoptr(policy) shut = POLICY(FULL, "0.0.0.0/0");
    g_autoptr(policy) wide = POLICY(FULL, .reachable = "0.0.0.0/0");
    g_autoptr(policy) narrow = POLICY(FULL, .reachable = "169.254.169.254:80 100.64.0.3");

    for (size_t i = 0; i < G_N_ELEMENTS(by_range); i++) {
        assert_non_null(policy_judge_address(shut, ip(by_range[i]), 80));
        assert_null(policy_judge_address(wide, ip(by_range[i]), 80));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(harder); i++)
        assert_non_null(policy_judge_address(wide, ip(harder[i]), 80));
    for (size_t i = 0; i < G_N_ELEMENTS(public); i++)
        assert_null(policy_judge_address(shut, ip(public[i]), 80));
    assert_null(policy_judge_address(narrow, ip("169.254.169.254"), 80));
    assert_non_null(policy_judge_address(narrow, ip("169.254.169.254"), 81));
    assert_non_null(policy_judge_address(narrow, ip("100.64.0.3"), 80));
}

#define PICK(random, from) from[g_rand_int_range(random, 0, G_N_ELEMENTS(from))]

static const char *const names[] = { "a.test", "x.a.test", "y.x.a.test", "xa.test", "z.a.test" };
/* The last is in no entry. */
static const uint16_t ports[] = { 22, 80, 443, 9 };

static char *random_list(GRand *random, int most)
{
    static const char *const hosts[] = { "a.test", "x.a.test", "*.a.test", "*.x.a.test", "*.test" };
    static const char *const suffixes[] = { "", ":22", ":80", ":443", ":*" };
    GString *list = g_string_new("");

    for (int left = g_rand_int_range(random, 1, most + 1); left > 0; left--) {
        g_string_append(list, PICK(random, hosts));
        g_string_append_printf(list, "%s%s", PICK(random, suffixes), left > 1 ? " " : "");
    }
    return g_string_free(list, false);
}

/* The manual's words, with no tables. */
static bool listed(const char *list, const char *name, uint16_t port, bool bare_is_all)
{
    g_auto(GStrv) entries = g_strsplit(list, " ", -1);

    for (char **entry = entries; *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, ":", 2);
        bool on_port = parts[1] ? *parts[1] == '*' || g_ascii_strtoull(parts[1], NULL, 10) == port
                                : bare_is_all || port == 80 || port == 443;

        if (on_port && g_pattern_match_simple(parts[0], name))
            return true;
    }
    return false;
}

static void random_policies_decide_as_their_lists_read(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    for (int round = 0; round < 3000; round++) {
        g_autofree char *allow = random_list(random, 4);
        g_autofree char *deny = random_list(random, 2);
        g_autofree char *ceiling = round % 2 ? random_list(random, 3) : NULL;
        bool full = round % 3 == 0;
        g_autoptr(policy) self = POLICY(full ? FULL : ALLOWLIST, allow, deny, ceiling);
        const char *name = PICK(random, names);
        bool somewhere = false;

        for (size_t i = 0; i < G_N_ELEMENTS(ports); i++) {
            bool passes = (full || listed(allow, name, ports[i], false)) &&
                          !listed(deny, name, ports[i], true) &&
                          (!ceiling || listed(ceiling, name, ports[i], false));

            assert_int_equal(!tcp(self, name, ports[i]), passes);
            somewhere |= passes;
        }
        assert_int_equal(!policy_judge_lookup(self, name), somewhere);
    }
}

static void a_covered_entry_allows_nothing_more(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int covered = 0;

    for (int round = 0; round < 3000; round++) {
        g_autofree char *ceiling = random_list(random, 4);
        g_autofree char *text = random_list(random, 1);
        size_t count;
        g_auto(GStrv) entries = split(ceiling, &count);
        g_autoptr(rules) cap = rules_new(entries, count, BARE_IS_WEB, NULL);
        struct net_entry entry;
        bool exceeds = false;

        assert_true(entry_parse(text, &entry, NULL));
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            for (size_t j = 0; j < G_N_ELEMENTS(ports); j++)
                exceeds |= listed(text, names[i], ports[j], false) &&
                           !listed(ceiling, names[i], ports[j], false);
        assert_int_equal(rules_cover(cap, &entry), !exceeds);
        covered += !exceeds;
    }
    assert_true(covered > 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wildcard_matches_any_depth_but_not_the_name_itself),
        cmocka_unit_test(a_bare_name_allows_the_web_and_a_bare_address_every_port),
        cmocka_unit_test(deny_wins_on_every_port_unless_it_names_one),
        cmocka_unit_test(only_full_carries_udp_and_a_ceiling_caps_it),
        cmocka_unit_test(an_address_cannot_pass_as_a_name),
        cmocka_unit_test(shut_ranges_open_only_as_the_operator_says),
        cmocka_unit_test(random_policies_decide_as_their_lists_read),
        cmocka_unit_test(a_covered_entry_allows_nothing_more),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
