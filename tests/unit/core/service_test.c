#include "tests/unit/core/story.h"

#include <math.h>

#define VARIABLE(name, value)                                                                      \
    (&(PbSettingsEnvEntry){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(SettingsEnvEntry)), name, value })
#define ENV(...)                                                                                   \
    .n_env = G_N_ELEMENTS(((void *[]){ __VA_ARGS__ })), .env = (PbSettingsEnvEntry *[])            \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

static void the_first_key_is_an_operators_and_others_are_unknown(void **state)
{
    PbAuthenticateRequest request = PB_INIT(AuthenticateRequest);

    assert_failed(sim_send(sim.api_link, METHOD_AUTHENTICATE, &request), CODE_UNAUTHENTICATED,
                  "does not know that key");
    request.key_hash = SIM_KEY_HASH;
    const PbCaller *caller = sim_send(sim.api_link, METHOD_AUTHENTICATE, &request)->reply;
    assert_string_equal(caller->tenant, "acme");
    assert_int_equal(caller->role, PB_ROLE_OPERATOR);
    sim.key_id = "nobody";
    assert_failed(sim_list(0, ""), CODE_UNAUTHENTICATED, "does not know that key");
}

static void a_read_only_key_finds_but_never_creates(void **state)
{
    sim_add_node(10);
    created("web");
    sim.key_id = "rita";
    assert_string_equal(sandbox_of(sim_acquire("web", "", NULL))->name, "web");
    assert_failed(sim_acquire("new", "", NULL), CODE_PERMISSION_DENIED, "role member");
    assert_failed(sim_destroy("web"), CODE_PERMISSION_DENIED, "role member");
}

static void bad_names_and_settings_say_what_to_do(void **state)
{
    g_autofree char *long_name = g_strnfill(64, 'a');
    g_autofree char *large = g_strnfill(40000, 'x');
    const struct {
        const char *name;
        PbSettings *settings;
        const char *part;
    } cases[] = {
        { "../key/alice", NULL, "is not a sandbox name; use 1 to 63" },
        { "-flag", NULL, "starting with a letter" },
        { "session:0", NULL, "is not a sandbox name" },
        { long_name, NULL, "use 1 to 63" },
        { "sb-0123456789abcdef0123", NULL, "has the form of a sandbox id" },
        { "", SETTINGS(.cpus = 0.09), "at least 0.1" },
        { "", SETTINGS(.cpus = -1), "at least 0.1" },
        { "", SETTINGS(.cpus = NAN), "at least 0.1" },
        { "", SETTINGS(.memory_mib = 127), "at least 128 MiB" },
        { "", SETTINGS(.disk_mib = 63), "at least 64 MiB" },
        { "", SETTINGS(ENV(VARIABLE("A=B", "c"))), "not a variable name" },
        { "", SETTINGS(ENV(VARIABLE("A", large), VARIABLE("B", large))), "limit of 64 KiB" },
        { "", SETTINGS(.workdir = large), "workdir" },
        { "", SETTINGS(.template_ = large), "not a template name" },
        { "", SETTINGS(PAIRS(node_labels, "a b=c")), "node_labels: \"a b\" is not a key" },
    };

    sim_add_node(10);
    sim_settle();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_failed(sim_create(cases[i].name, cases[i].settings), CODE_INVALID_ARGUMENT,
                      cases[i].part);
    assert_failed(sim_acquire("web", "here", NULL), CODE_INVALID_ARGUMENT, "not both");
    assert_failed(sim_get(""), CODE_INVALID_ARGUMENT, "not a sandbox name");
    assert_failed(sim_list(0, "7"), CODE_INVALID_ARGUMENT, "page_token");
    assert_int_equal(sim.writes.length, 0);
}

static void a_setting_that_differs_is_an_error_naming_both_values(void **state)
{
    PbSettings *original = SETTINGS(.cpus = 0.5, .workdir = "/srv", ENV(VARIABLE("A", "1")));
    const struct {
        PbSettings *settings;
        const char *part;
    } cases[] = {
        { SETTINGS(.template_ = "python"), "template \"base\", not \"python\"" },
        { SETTINGS(.cpus = 1), "cpus 0.5, not 1" },
        { SETTINGS(.memory_mib = 1024), "memory 512 MiB, not 1024 MiB" },
        { SETTINGS(.disk_mib = 64), "disk 4096 MiB, not 64 MiB" },
        { SETTINGS(.workdir = "/tmp"), "workdir \"/srv\", not \"/tmp\"" },
        { SETTINGS(ENV(VARIABLE("A", "2"))), "env A \"1\", not \"2\"" },
        { SETTINGS(ENV(VARIABLE("B", "2"))), "env B unset, not \"2\"" },
        { SETTINGS(PAIRS(node_labels, "zone=b")), "node label zone unset" },
    };

    sim_add_node(10);
    struct sim_call *first = sim_acquire("web", "", original);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_failed(sim_acquire("web", "", cases[i].settings), CODE_FAILED_PRECONDITION,
                      cases[i].part);
    const char *id = sandbox_of(settled(first))->id;
    assert_string_equal(sandbox_of(sim_acquire("web", "", original))->id, id);
    assert_string_equal(sandbox_of(sim_acquire(id, "", SETTINGS(.memory_mib = 512)))->id, id);
}

static const char *session_id(const char *session, PbSettings *settings)
{
    return sandbox_of(settled(sim_acquire("", session, settings)))->id;
}

static void a_session_is_private_to_its_key_and_settings(void **state)
{
    struct sim_node *node = sim_add_node(10);
    PbSettingsEnvEntry *a = VARIABLE("A", "1"), *b = VARIABLE("B", "2");
    const char *id = session_id("here", SETTINGS(ENV(a, b)));

    sim_fail_over();
    sim_link(node);
    assert_string_equal(session_id("here", SETTINGS(.cpus = 1, ENV(b, VARIABLE("A", "0"), a))), id);
    assert_string_equal(sandbox_of(sim_get(id))->name, "");
    assert_int_equal(sandbox_of(sim_get(id))->kind, PB_SANDBOX_KIND_SESSION);
    assert_string_not_equal(session_id("here", SETTINGS(ENV(a))), id);
    assert_string_not_equal(session_id("there", SETTINGS(ENV(a, b))), id);
    sim.key_id = "alan";
    assert_string_not_equal(session_id("here", SETTINGS(ENV(a, b))), id);
}

static void a_list_is_paged_oldest_first_through_deletions(void **state)
{
    sim_add_node(10);
    created("c");
    created("a");
    sim_advance_ms(-1000);
    created("b");
    const PbListSandboxesResponse *page = sim_list(2, "")->reply;

    assert_int_equal(page->n_sandboxes, 2);
    assert_string_equal(page->sandboxes[0]->name, "c");
    settled(sim_destroy("a"));
    page = sim_list(2, page->next_page_token)->reply;
    assert_int_equal(page->n_sandboxes, 1);
    assert_string_equal(page->sandboxes[0]->name, "b");
    assert_string_equal(page->next_page_token, "");
}

static void a_page_of_large_sandboxes_fits_in_a_message(void **state)
{
    g_autofree char *large = g_strnfill(65000, 'x');

    sim_add_node(200);
    for (int i = 0; i < 200; i++)
        sim_create("", SETTINGS(ENV(VARIABLE("A", large))));
    const PbListSandboxesResponse *page = sim_list(0, "")->reply;
    assert_in_range(protobuf_c_message_get_packed_size(&page->base), 1, MESSAGE_MAX);
    assert_string_not_equal(page->next_page_token, "");
}

static void records_that_cannot_be_read_and_bad_founders_are_refused(void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(core) fresh = core_new(sim_random_bytes);
    g_autoptr(GBytes) garbage = g_bytes_new_static("\xff", 1);
    PbRecord record = PB_INIT(Record);

    record.version = 2;
    g_autoptr(GBytes) newer = pb_pack(&record);
    assert_false(core_load(fresh, "sandbox/x", newer, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "has version 2");
    assert_false(core_load(fresh, "sandbox/x", garbage, &error));
    assert_error(&error, CODE_DATA_LOSS, "sandbox/x is damaged");
    assert_false(core_found(fresh, NULL, NULL, 0, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "set first_tenant and first_key_hash");
    assert_false(core_found(fresh, "acme", "pdk_the_key_itself", 0, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "SHA-256");
    assert_false(core_found(fresh, "a/b", SIM_KEY_HASH, 0, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "not a tenant name");
    assert_null(core_next_action(fresh));
}

static void a_poll_that_waits_looks_at_each_event_once(void **state)
{
    sim_add_node(10);
    created("noisy");
    char *cursor = REPLY(EventBatch, ASK(POLL_EVENTS, WatchEventsRequest))->cursor;
    struct sim_call *poll = ASK(POLL_EVENTS, WatchEventsRequest, cursor, "quiet");

    /* More in all than one look goes over. */
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 1500; i++)
            ASK(UPDATE_SANDBOX, UpdateSandboxRequest, "noisy");
        sim_settle();
        sim_pass_ms(100);
    }
    assert_false(poll->done);
    created("quiet");
    sim_pass_ms(100);
    assert_int_equal(REPLY(EventBatch, poll)->n_events, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(the_first_key_is_an_operators_and_others_are_unknown),
        story(a_read_only_key_finds_but_never_creates),

        story(bad_names_and_settings_say_what_to_do),
        story(a_setting_that_differs_is_an_error_naming_both_values),
        story(a_session_is_private_to_its_key_and_settings),
        story(a_list_is_paged_oldest_first_through_deletions),
        story(a_page_of_large_sandboxes_fits_in_a_message),
        story(records_that_cannot_be_read_and_bad_founders_are_refused),
        story(a_poll_that_waits_looks_at_each_event_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
