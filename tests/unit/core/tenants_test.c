#include "tests/unit/core/story.h"

#define KEY(...) MESSAGE(CreateKeyRequest, __VA_ARGS__)
#define SUSPENDED(value) .suspension_case = PB_UPDATE_TENANT_REQUEST_SUSPENDED, .suspended = value

static struct sim_call *revoke_key(const char *id)
{
    return ASK(REVOKE_KEY, RevokeKeyRequest, (char *)id);
}

static void each_quota_holds_exactly_among_concurrent_creates(void **state)
{
    const struct {
        PbQuotas *quotas;
        const char *part;
    } cases[] = {
        { MESSAGE(Quotas, .has_sandboxes_case = PB_QUOTAS_SANDBOXES, .sandboxes = 3),
          "quota on sandboxes is 3, with 3 taken" },
        { MESSAGE(Quotas, .has_cpus_case = PB_QUOTAS_CPUS, .cpus = 0.3), "quota on cpus is 0.3," },
        { MESSAGE(Quotas, .has_memory_mib_case = PB_QUOTAS_MEMORY_MIB, .memory_mib = 2047),
          "quota on memory is 2047 MiB" },
        { MESSAGE(Quotas, .has_disk_mib_case = PB_QUOTAS_DISK_MIB, .disk_mib = 12288),
          "ask an operator to raise the quota" },
    };

    sim_add_node(100);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char name[] = { 'a' + i, 0 };

        sim.key_id = sim_add_tenant(name);
        reply_of(OPERATE(UPDATE_TENANT, UpdateTenantRequest, name, cases[i].quotas));
        for (int made = 0; made < 3; made++)
            assert_false(sim_create("", SETTINGS(.cpus = 0.1))->done);
        assert_failed(sim_create("", SETTINGS(.cpus = 0.1)), CODE_RESOURCE_EXHAUSTED,
                      cases[i].part);
        sim_settle();
        sim_fail_over_and_gather();
        assert_failed(sim_acquire("", "", SETTINGS(.cpus = 0.1)), CODE_RESOURCE_EXHAUSTED,
                      cases[i].part);
    }
    assert_sandboxes(12);
}

static void an_update_changes_only_what_it_sets_and_what_the_role_allows(void **state)
{
    PbQuotas *rate = MESSAGE(Quotas, .has_requests_per_second_case = PB_QUOTAS_REQUESTS_PER_SECOND,
                             .requests_per_second = 7);

    sim.key_id = sim_add_tenant("new");
    sim_set_quotas("new", 5, 0);
    assert_failed(ASK(UPDATE_TENANT, UpdateTenantRequest, "", rate), CODE_PERMISSION_DENIED,
                  "only an operator");
    assert_failed(ASK(UPDATE_TENANT, UpdateTenantRequest, SUSPENDED(false)), CODE_PERMISSION_DENIED,
                  "only an operator");
    assert_failed(
        ASK(UPDATE_TENANT, UpdateTenantRequest, .default_settings = SETTINGS(.memory_mib = 1)),
        CODE_INVALID_ARGUMENT, "too little");
    reply_of(ASK(UPDATE_TENANT, UpdateTenantRequest, .default_settings = SETTINGS(.cpus = 2)));
    const PbTenant *tenant = reply_of(OPERATE(UPDATE_TENANT, UpdateTenantRequest, "new", rate));
    assert_int_equal(tenant->quotas->sandboxes, 5);
    assert_int_equal(tenant->quotas->has_memory_mib_case, 0);
    assert_int_equal(tenant->default_settings->cpus, 2);
    assert_int_equal(REPLY(Caller, sim_authenticate("new"))->requests_per_second, 7);
    assert_true(was_forgotten("new"));
    tenant = reply_of(ASK(UPDATE_TENANT, UpdateTenantRequest, .reset_defaults = true));
    assert_int_equal(tenant->default_settings->cpus, 0);
}

static void new_defaults_shape_new_sandboxes_and_leave_old_ones_reachable(void **state)
{
    sim_add_node(100);
    sim.key_id = "ada";
    const char *session = sandbox_of(settled(sim_acquire("", "here", NULL)))->id;
    created("web");
    reply_of(ASK(UPDATE_TENANT, UpdateTenantRequest,
                 .default_settings = SETTINGS(.memory_mib = 1024, PAIRS(env, "A=1", "B=1")),
                 .default_timers = MESSAGE(Timers, IDLE(0), LIFETIME(60))));

    assert_string_equal(sandbox_of(sim_acquire("", "here", NULL))->id, session);
    assert_string_equal(sandbox_of(sim_acquire("", "here", SETTINGS(.memory_mib = 512)))->id,
                        session);
    assert_int_equal(sandbox_of(sim_acquire("web", "", SETTINGS(.cpus = 1)))->settings->n_env, 0);
    assert_failed(sim_acquire("web", "", SETTINGS(.memory_mib = 1024)), CODE_FAILED_PRECONDITION,
                  "memory 512 MiB, not 1024 MiB");

    const PbSandbox *fresh = reply_of(sim_create("", SETTINGS(PAIRS(env, "B=2"))));
    assert_int_equal(fresh->settings->memory_mib, 1024);
    assert_string_equal(fresh->settings->env[0]->value, "1");
    assert_string_equal(fresh->settings->env[1]->value, "2");
    assert_int_equal(fresh->timers->idle_timeout_seconds, 0);
    assert_int_equal(fresh->expires_at->seconds, fresh->created_at->seconds + 60);

    const PbSandbox *large = sandbox_of(settled(sim_acquire("", "there", NULL)));
    const PbSandbox *small =
        sandbox_of(settled(sim_acquire("", "there", SETTINGS(.memory_mib = 512))));
    assert_int_equal(large->settings->memory_mib, 1024);
    assert_int_equal(small->settings->memory_mib, 512);
}

static void a_member_reaches_only_what_keys_of_its_name_created(void **state)
{
    sim_add_node(10);
    const char *id = REPLY(Sandbox, CREATE("web", PAIRS(labels, "a=1")))->id;

    sim.key_id = "alan";
    assert_failed(sim_get(id), CODE_NOT_FOUND, "there is no sandbox");
    assert_failed(sim_destroy("web"), CODE_NOT_FOUND, "there is no sandbox");
    assert_failed(sim_acquire("web", "", NULL), CODE_ALREADY_EXISTS, "another member");
    assert_int_equal(REPLY(ListSandboxesResponse, sim_list(0, ""))->n_sandboxes, 0);
    assert_int_equal(REPLY(DestroySandboxesResponse,
                           ASK(DESTROY_SANDBOXES, DestroySandboxesRequest, PAIRS(labels, "a=1")))
                         ->n_ids,
                     0);
    sim.key_id = "ada";
    assert_string_equal(sandbox_of(sim_get("web"))->owner, "alice");
    sim.key_id = REPLY(Key, sim_add_key("second", KEY(.name = "alice")))->id;
    assert_string_equal(sandbox_of(sim_get("web"))->id, id);
}

static void an_admin_neither_makes_nor_revokes_a_key_above_its_role(void **state)
{
    sim.key_id = "oscar";
    assert_failed(sim_add_key("s", KEY(.role = PB_ROLE_OPERATOR)), CODE_PERMISSION_DENIED,
                  "role operator");
    assert_failed(sim_add_key("s", KEY(.role = 9)), CODE_INVALID_ARGUMENT, "role");
    assert_failed(revoke_key("bob"), CODE_PERMISSION_DENIED, "role operator");
    const PbKey *key = reply_of(sim_add_key("s", NULL));
    assert_int_equal(key->role, PB_ROLE_MEMBER);
    assert_string_equal(key->name, key->id);
    assert_string_equal(REPLY(ListKeysResponse, ASK(LIST_KEYS, ListKeysRequest, ""))->keys[2]->id,
                        key->id);
    sim.key_id = key->id;
    assert_string_equal(REPLY(Key, ASK(WHO_AM_I, WhoAmIRequest))->tenant, "other");
    assert_failed(sim_add_key("t", NULL), CODE_PERMISSION_DENIED, "role admin");
}

static void a_revoked_key_is_forgotten_once_that_is_stored_and_an_expired_one_stops(void **state)
{
    sim.key_id = "ada";
    const char *id = REPLY(Key, sim_add_key("lasting", NULL))->id;
    reply_of(sim_add_key("brief", KEY(.expires_in_seconds = 5)));
    struct sim_call *call = revoke_key(id);

    assert_failed(sim_authenticate("lasting"), CODE_UNAUTHENTICATED, "revoked");
    assert_false(call->done || was_forgotten(id));
    reply_of(call);
    assert_true(was_forgotten(id));
    assert_true(REPLY(Caller, sim_authenticate("brief"))->expires_us > 0);
    sim_advance_ms(5000);
    assert_failed(sim_authenticate("brief"), CODE_UNAUTHENTICATED, "has expired");
}

static void a_suspended_tenant_keeps_its_sandboxes_and_is_told_why(void **state)
{
    sim_add_node(10);
    sim.key_id = sim_add_tenant("new");
    created("web");
    reply_of(OPERATE(UPDATE_TENANT, UpdateTenantRequest, "new", SUSPENDED(true)));
    assert_true(was_forgotten(sim.key_id));
    assert_failed(sim_authenticate("new"), CODE_PERMISSION_DENIED, "tenant new is suspended");
    assert_failed(sim_get("web"), CODE_PERMISSION_DENIED, "is suspended");
    reply_of(OPERATE(UPDATE_TENANT, UpdateTenantRequest, "new", SUSPENDED(false)));
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_RUNNING);
}

static void the_last_lasting_operator_key_cannot_be_taken_away(void **state)
{
    sim.key_id = "bob";
    reply_of(sim_add_key("brief", KEY("", "", PB_ROLE_OPERATOR, 60)));
    reply_of(sim_add_key("asleep", KEY("acme", "", PB_ROLE_OPERATOR)));
    reply_of(OPERATE(UPDATE_TENANT, UpdateTenantRequest, "acme", SUSPENDED(true)));
    assert_failed(revoke_key("bob"), CODE_FAILED_PRECONDITION, "is the last operator key");
    assert_failed(OPERATE(UPDATE_TENANT, UpdateTenantRequest, "other", SUSPENDED(true)),
                  CODE_FAILED_PRECONDITION, "holds the last operator key");
    assert_failed(OPERATE(DELETE_TENANT, DeleteTenantRequest, "other", true),
                  CODE_FAILED_PRECONDITION, "holds the last operator key");
}

static void deleting_a_tenant_first_lists_what_would_go(void **state)
{
    sim_add_node(10);
    sim.key_id = sim_add_tenant("new");
    created("web");
    const PbDeleteTenantResponse *plan =
        reply_of(OPERATE(DELETE_TENANT, DeleteTenantRequest, "new"));

    assert_false(plan->deleted);
    assert_string_equal(plan->sandboxes[0]->name, "web");
    assert_string_equal(plan->keys[0]->name, "boss");
    assert_sandboxes(1);
    struct sim_call *waiting = CREATE(.settings = SETTINGS(.memory_mib = 5120), .wait_seconds = 60);
    struct sim_call *deletion = OPERATE(DELETE_TENANT, DeleteTenantRequest, "new", true);
    sim_pass_ms(100);
    assert_true(REPLY(DeleteTenantResponse, deletion)->deleted);
    assert_failed(waiting, CODE_UNAUTHENTICATED, "does not know that key");
    assert_true(was_forgotten(sim.key_id));
    assert_sandboxes(0);
}

static void a_new_leader_finishes_a_deletion_and_the_name_inherits_nothing(void **state)
{
    sim_add_node(10);
    const char *old_key = sim.key_id = sim_add_tenant("new");
    sim_set_quotas("new", 1, 0);
    reply_of(OPERATE(UPDATE_NODE, UpdateNodeRequest, "n1",
                     .dedication_case = PB_UPDATE_NODE_REQUEST_DEDICATED_TO,
                     .dedicated_to = "new"));
    created("web");
    sim_pass_ms(20000);

    sim.key_id = "bob";
    struct sim_call *deletion = ASK(DELETE_TENANT, DeleteTenantRequest, "new", true);
    sim_land(1);
    sim_fail_over_and_gather();
    assert_failed(sim_authenticate("new"), CODE_UNAUTHENTICATED, "does not know that key");
    assert_failed(ASK(CREATE_TENANT, CreateTenantRequest, "new"), CODE_FAILED_PRECONDITION,
                  "is being deleted");
    sim_pass_ms(2000);
    assert_sandboxes(0);
    assert_true(
        REPLY(GetUsageResponse, OPERATE(GET_USAGE, GetUsageRequest, "new"))->rows[0]->vcpu_seconds >
        0);

    sim.key_id = sim_add_tenant("new");
    assert_true(REPLY(DeleteTenantResponse, sim_retry(deletion))->deleted);
    sim_fail_over_and_gather();
    assert_int_equal(REPLY(Tenant, ASK(GET_TENANT, GetTenantRequest, ""))->quotas->sandboxes, 0);
    assert_true(
        REPLY(GetUsageResponse, ASK(GET_USAGE, GetUsageRequest, ""))->rows[0]->vcpu_seconds == 0);
    assert_string_equal(REPLY(Node, OPERATE(GET_NODE, GetNodeRequest, "n1"))->dedicated_to, "");
    sim.key_id = old_key;
    assert_failed(sim_list(0, ""), CODE_UNAUTHENTICATED, "does not know that key");
}

/* The change is stored, but its leader ends before it can say so. */
static struct sim_call *retried_after_landing(const struct sim_call *first)
{
    sim_land(SIZE_MAX);
    sim_fail_over();
    return sim_retry(first);
}

static void retries_of_tenant_and_key_calls_neither_repeat_nor_fail(void **state)
{
    sim.key_id = "bob";
    reply_of(retried_after_landing(ASK(CREATE_TENANT, CreateTenantRequest, "new")));
    assert_failed(ASK(CREATE_TENANT, CreateTenantRequest, "new"), CODE_ALREADY_EXISTS, "already");
    const PbKey *key = reply_of(retried_after_landing(sim_add_key("s", KEY("new"))));
    assert_int_equal(REPLY(ListKeysResponse, ASK(LIST_KEYS, ListKeysRequest, "new"))->n_keys, 1);
    reply_of(retried_after_landing(revoke_key(key->id)));
    assert_failed(revoke_key(key->id), CODE_NOT_FOUND, "there is no key");
    sim.key_id = "ada";
    reply_of(retried_after_landing(revoke_key("ada")));
}

static void tenants_are_listed_by_name_in_pages(void **state)
{
    sim_add_tenant("middle");
    const PbListTenantsResponse *page = reply_of(OPERATE(LIST_TENANTS, ListTenantsRequest, 2));

    assert_string_equal(page->tenants[1]->name, "middle");
    page = reply_of(OPERATE(LIST_TENANTS, ListTenantsRequest, 2, page->next_page_token));
    assert_int_equal(page->n_tenants, 1);
    assert_string_equal(page->next_page_token, "");
}

static void a_call_served_outside_the_core_needs_a_key_that_still_works(void **state)
{
    GError *error = NULL;

    sim.key_id = "bob";
    const PbKey *key = reply_of(sim_add_key("brief", KEY("", "", PB_ROLE_OPERATOR, 60)));
    int64_t made_us = key->created_at->seconds * G_USEC_PER_SEC;

    assert_true(core_authorize(sim.core, key->id, PB_ROLE_OPERATOR, made_us, NULL));
    core_authorize(sim.core, "oscar", PB_ROLE_OPERATOR, made_us, &error);
    assert_error(&error, CODE_PERMISSION_DENIED, "role operator");
    core_authorize(sim.core, key->id, PB_ROLE_OPERATOR, made_us + G_TIME_SPAN_HOUR, &error);
    assert_error(&error, CODE_UNAUTHENTICATED, "has expired");
    reply_of(revoke_key(key->id));
    core_authorize(sim.core, key->id, PB_ROLE_OPERATOR, made_us, &error);
    assert_error(&error, CODE_UNAUTHENTICATED, "revoked");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(each_quota_holds_exactly_among_concurrent_creates),
        story(an_update_changes_only_what_it_sets_and_what_the_role_allows),
        story(new_defaults_shape_new_sandboxes_and_leave_old_ones_reachable),
        story(a_member_reaches_only_what_keys_of_its_name_created),
        story(an_admin_neither_makes_nor_revokes_a_key_above_its_role),
        story(a_revoked_key_is_forgotten_once_that_is_stored_and_an_expired_one_stops),
        story(a_suspended_tenant_keeps_its_sandboxes_and_is_told_why),
        story(the_last_lasting_operator_key_cannot_be_taken_away),
        story(deleting_a_tenant_first_lists_what_would_go),
        story(a_new_leader_finishes_a_deletion_and_the_name_inherits_nothing),
        story(retries_of_tenant_and_key_calls_neither_repeat_nor_fail),
        story(tenants_are_listed_by_name_in_pages),
        story(a_call_served_outside_the_core_needs_a_key_that_still_works),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
