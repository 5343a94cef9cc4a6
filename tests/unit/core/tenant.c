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
    GPtrArray *records = g_ptr_array_new();
    GHashTableIter each;

    g_hash_table_iter_init(&each, sim.records);
    for (PbRecord *record; g_hash_table_iter_next(&each, NULL, (void **)&record);)
        g_ptr_array_add(records, record->sandbox);
    return records;
}

static void *scrap(void *memory)
{
    g_ptr_array_add(sim.scraps, memory);
    return memory;
}

void *sim_pairs(const char *const *texts)
{
    size_t count = g_strv_length((char **)texts);
    void **entries = scrap(g_new(void *, count));

    for (size_t i = 0; i < count; i++) {
        char *key = scrap(g_strdup(texts[i])), *value = strchr(key, '=');

        *value++ = '\0';
        entries[i] =
            scrap(g_memdup2(MESSAGE(SandboxLabelsEntry, key, value), sizeof(PbSandboxLabelsEntry)));
    }
    return entries;
}

struct sim_call *sim_operate(enum method_id method, const void *request)
{
    const char *key_id = sim.key_id;

    sim.key_id = "bob";
    struct sim_call *call = sim_send(sim.api_link, method, request);
    sim.key_id = key_id;
    sim_settle();
    return call;
}

void sim_set_quotas(char *tenant, uint32_t sandboxes, uint64_t memory_mib)
{
    PbQuotas *quotas =
        MESSAGE(Quotas, .has_sandboxes_case = PB_QUOTAS_SANDBOXES, .sandboxes = sandboxes,
                .has_memory_mib_case = PB_QUOTAS_MEMORY_MIB, .memory_mib = memory_mib);

    assert_non_null(OPERATE(UPDATE_TENANT, UpdateTenantRequest, tenant, quotas)->reply);
}

static char *hash_of(const char *secret)
{
    return scrap(g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1));
}

struct sim_call *sim_add_key(const char *secret, PbCreateKeyRequest *request)
{
    return ASK(ADD_KEY, AddKeyRequest, request, hash_of(secret));
}

struct sim_call *sim_authenticate(const char *secret)
{
    return ASK(AUTHENTICATE, AuthenticateRequest, hash_of(secret));
}

const char *sim_add_tenant(char *name)
{
    assert_non_null(OPERATE(CREATE_TENANT, CreateTenantRequest, name)->reply);
    const PbKey *key =
        OPERATE(ADD_KEY, AddKeyRequest, MESSAGE(CreateKeyRequest, name, "boss", PB_ROLE_ADMIN),
                hash_of(name))
            ->reply;

    return key->id;
}
