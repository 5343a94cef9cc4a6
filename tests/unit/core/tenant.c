/* The simulation's API server: the calls that a tenant can make, and what they leave behind. */
#include "tests/unit/core/sim.h"

struct sim_call *sim_acquire(const char *name, const char *session, PbSettings *settings)
{
    PbAcquireRequest request = PB_INIT(AcquireRequest);

    request.sandbox = (char *)name;
    request.session = (char *)session;
    request.settings = settings;
    request.create = true;
    return sim_send(sim.api_link, METHOD_ACQUIRE, &request);
}

struct sim_call *sim_create(const char *name, PbSettings *settings)
{
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);

    request.name = (char *)name;
    request.settings = settings;
    return sim_send(sim.api_link, METHOD_CREATE_SANDBOX, &request);
}

struct sim_call *sim_get(const char *target)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    request.sandbox = (char *)target;
    return sim_send(sim.api_link, METHOD_GET_SANDBOX, &request);
}

struct sim_call *sim_destroy(const char *target)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);

    request.sandbox = (char *)target;
    return sim_send(sim.api_link, METHOD_DESTROY_SANDBOX, &request);
}

struct sim_call *sim_list(uint32_t page_size, const char *token)
{
    PbListSandboxesRequest request = PB_INIT(ListSandboxesRequest);

    request.page_size = page_size;
    request.page_token = (char *)token;
    return sim_send(sim.api_link, METHOD_LIST_SANDBOXES, &request);
}

const PbSandbox *sandbox_of(const struct sim_call *call)
{
    assert_true(call->done);
    assert_no_error(call->error);
    if (call->method == METHOD_ACQUIRE)
        return ((const PbAcquireResponse *)call->reply)->sandbox;
    return call->reply;
}

GPtrArray *sim_records(void)
{
    GPtrArray *records = g_ptr_array_new_with_free_func(pb_free);
    GHashTableIter each;
    void *key, *value;

    g_hash_table_iter_init(&each, sim.store);
    while (g_hash_table_iter_next(&each, &key, &value))
        if (g_str_has_prefix(key, "sandbox/"))
            g_ptr_array_add(records, pb_unpack(PB_TYPE(Record), value, NULL));
    return records;
}
