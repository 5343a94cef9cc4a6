/* CreateSession, GetSession, ListSessions and DestroySession. */
#include "api/calls/replies.h"
#include "api/compat/agentbox/hosts.h"
#include "api/compat/agentbox/session.h"
#include "api/compat/agentbox/storage.h"
#include "api/server/inner.h"
#include "common/base/marks.h"
#include "common/base/validate.h"

#define SESSION_CPUS 4
#define SESSION_MEMORY_MIB 4096

static char *status_of(const PbSandbox *session)
{
    switch (session->state) {
    case PB_SANDBOX_STATE_STARTING:
        return "created";
    case PB_SANDBOX_STATE_RUNNING:
        return "running";
    case PB_SANDBOX_STATE_UNREACHABLE:
        return "restarting";
    default:
        return "paused";
    }
}

/* `asked` is whether the call is about this very session, which agentbox counts as activity. */
static PbAgentboxSessionInfo *describe(const PbSandbox *session, bool asked)
{
    PbAgentboxSessionInfo info = PB_INIT(AgentboxSessionInfo);
    g_auto(GStrv) hosts = hosts_of(session);

    info.session_id = label_of(session, LABEL_SESSION);
    info.container_id = session->id;
    info.created_at = seconds_of(session->created_at);
    info.last_activity = MAX(info.created_at, asked ? (double)g_get_real_time() / G_USEC_PER_SEC
                                                    : seconds_of(session->stored_at));
    info.status = status_of(session);
    if ((info.tenant_id = label_of(session, LABEL_STORAGE)))
        info.has_tenant_id_case = PB_AGENTBOX_SESSION_INFO_TENANT_ID;
    info.allowed_hosts = hosts;
    info.n_allowed_hosts = g_strv_length(hosts);
    return pb_copy(&info);
}

/* CreateSessionResponse is the same on the wire. */
static bool answer(const struct foreign_call *call, const PbSandbox *session, GError **err)
{
    PbAgentboxGetSessionResponse reply = PB_INIT(AgentboxGetSessionResponse);
    g_autoptr(PbAgentboxSessionInfo) info = describe(session, true);

    reply.session = info;
    return stream_send_pb(call->rpc->stream, &reply, err);
}

static bool read_size(const struct foreign_call *call, const char *name, double *size, GError **err)
{
    const char *text = rpc_call_header(call->rpc, name);
    char *end = NULL;

    if (!text)
        return true;
    *size = g_ascii_strtod(text, &end);
    return (end != text && !*end && *size > 0 && *size <= UINT32_MAX) ||
           fail(err, CODE_INVALID_ARGUMENT, "%s: give a number above 0", name);
}

/* agentbox's messages have no room for these, so they come as metadata. */
static bool read_metadata(const struct foreign_call *call, PbSettings *settings, GError **err)
{
    double memory_mib = 0;

    settings->template_ = (char *)rpc_call_header(call->rpc, "paddock-template");
    settings->cpus = SESSION_CPUS;
    settings->usual_memory_mib = SESSION_MEMORY_MIB;
    if (!read_size(call, "paddock-cpus", &settings->cpus, err) ||
        !read_size(call, "paddock-memory-mib", &memory_mib, err))
        return false;
    settings->memory_mib = memory_mib > 0 ? (uint32_t)MAX(memory_mib, 1) : 0;
    return true;
}

/* agentbox's sizes are caps, which a smaller machine or a policy lowers. True if one was. */
static bool shrink(const struct foreign_call *call, PbSettings *settings, const GError *error)
{
    const char *most = strstr(error->message, LARGEST_POSSIBLE);
    double size = most ? g_ascii_strtod(most + strlen(LARGEST_POSSIBLE), NULL) : 0;
    bool usual_cpus = settings->cpus == SESSION_CPUS && !rpc_call_header(call->rpc, "paddock-cpus");

    if (usual_cpus && error_code(error) == CODE_PERMISSION_DENIED)
        settings->cpus = 0;
    else if (usual_cpus && size > 0 && size < SESSION_CPUS &&
             g_str_has_prefix(error->message, "cpus"))
        settings->cpus = size;
    else if (size > 0 && size < settings->usual_memory_mib && !settings->memory_mib &&
             g_str_has_prefix(error->message, "memory"))
        settings->usual_memory_mib = (uint32_t)size;
    else
        return false;
    return true;
}

/* A template that was built on a host without npm names no registry for it. Any other cause of that
 * code comes again. */
static bool drop_npm(PbNetworkPolicy *network, const GError *error)
{
    if (error_code(error) != CODE_FAILED_PRECONDITION || network->n_allow < 2)
        return false;
    for (size_t i = 0; i < network->n_allow; i++) {
        char *entry = network->allow[i];

        if (g_str_equal(entry, "npm")) {
            network->allow[i] = network->allow[--network->n_allow];
            network->allow[network->n_allow] = entry;
            return true;
        }
    }
    return false;
}

static PbSandbox *create_fitting(const struct foreign_call *call, const char *storage,
                                 PbCreateSandboxRequest *request, GError **err)
{
    for (;;) {
        g_autoptr(GError) error = NULL;
        PbSandbox *session =
            *storage ? storage_create_session(call->key_hash, storage, request, &error)
                     : inner_call(call->key_hash, METHOD_CREATE_SANDBOX, request, &error);

        if (session)
            return session;
        if (!shrink(call, request->settings, error) &&
            !drop_npm(request->settings->network, error)) {
            fail_with(err, error);
            return NULL;
        }
    }
}

static PbSandbox *create(const struct foreign_call *call, char *id, char *storage, GStrv hosts,
                         GError **err)
{
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);
    PbCreateSandboxRequestLabelsEntry of_session = PB_INIT(CreateSandboxRequestLabelsEntry);
    PbCreateSandboxRequestLabelsEntry of_storage = of_session;
    PbSettingsEnvEntry variable = PB_INIT(SettingsEnvEntry);
    PbNetworkPolicy network = PB_INIT(NetworkPolicy);
    PbSettings settings = PB_INIT(Settings);
    g_auto(GStrv) allow = hosts_allowlist(hosts);
    g_autofree char *joined = g_strjoinv(",", hosts);
    g_autofree char *name = name_for(id, "");

    if (!read_metadata(call, &settings, err))
        return NULL;
    network.mode = *allow ? PB_NETWORK_MODE_ALLOWLIST : PB_NETWORK_MODE_NONE;
    network.allow = allow;
    network.n_allow = g_strv_length(allow);
    variable.key = HOSTS_VARIABLE;
    variable.value = joined;
    settings.network = &network;
    settings.workdir = WORKSPACE;
    settings.env = (PbSettingsEnvEntry *[]){ &variable };
    settings.n_env = 1;
    of_session.key = LABEL_SESSION;
    of_session.value = id;
    of_storage.key = LABEL_STORAGE;
    of_storage.value = storage;
    request.name = name;
    request.settings = &settings;
    request.labels = (PbCreateSandboxRequestLabelsEntry *[]){ &of_session, &of_storage };
    request.n_labels = *storage ? 2 : 1;
    return create_fitting(call, storage, &request, err);
}

bool handle_agentbox_create_session(const struct foreign_call *call,
                                    PbAgentboxCreateSessionRequest *request, GError **err)
{
    bool named = request->has_session_id_case && *request->session_id;
    g_autofree char *id = named ? g_strdup(request->session_id) : g_uuid_string_random();
    char *storage = request->has_tenant_id_case ? request->tenant_id : "";
    g_auto(GStrv) hosts = hosts_asked(request->allowed_hosts, request->n_allowed_hosts, err);
    g_autoptr(GError) error = NULL;

    if (!hosts || !label_check("session_id", LABEL_SESSION, id, err) ||
        !label_check("tenant_id", LABEL_STORAGE, storage, err))
        return false;
    g_autoptr(PbSandbox) session = named ? session_find(call, id, NULL) : NULL;
    if (!session && !(session = create(call, id, storage, hosts, &error)) &&
        error_code(error) == CODE_ALREADY_EXISTS)
        session = session_find(call, id, NULL);
    if (!session)
        return fail_with(err, error);
    /* The caller would take one customer's files for another's. */
    if (*storage && g_strcmp0(storage, label_of(session, LABEL_STORAGE)) != 0)
        return fail(err, CODE_ALREADY_EXISTS,
                    "the session exists without that tenant_id; destroy it, or use another id");
    return answer(call, session, err);
}

bool handle_agentbox_get_session(const struct foreign_call *call,
                                 PbAgentboxGetSessionRequest *request, GError **err)
{
    g_autoptr(PbSandbox) session = session_find(call, request->session_id, err);

    return session && answer(call, session, err);
}

bool handle_agentbox_list_sessions(const struct foreign_call *call,
                                   PbAgentboxListSessionsRequest *request, GError **err)
{
    PbAgentboxListSessionsResponse reply = PB_INIT(AgentboxListSessionsResponse);
    g_autoptr(GPtrArray) infos = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) sessions = sessions_list(call->key_hash, NULL, err);

    if (!sessions)
        return false;
    for (unsigned i = 0; i < sessions->len; i++)
        g_ptr_array_add(infos, describe(sessions->pdata[i], false));
    reply.sessions = (PbAgentboxSessionInfo **)infos->pdata;
    reply.n_sessions = infos->len;
    return stream_send_pb(call->rpc->stream, &reply, err);
}

static bool destroy(const char *key_hash, const PbSandbox *session, GError **err)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);

    if (!storage_sync(key_hash, session, err))
        return false;
    request.sandbox = session->id;
    g_autoptr(PbDestroySandboxResponse) gone =
        inner_call(key_hash, METHOD_DESTROY_SANDBOX, &request, err);
    if (gone)
        storage_release(key_hash, session);
    return gone != NULL;
}

bool handle_agentbox_destroy_session(const struct foreign_call *call,
                                     PbAgentboxDestroySessionRequest *request, GError **err)
{
    PbAgentboxDestroySessionResponse reply = PB_INIT(AgentboxDestroySessionResponse);
    g_autoptr(GError) error = NULL;
    g_autoptr(PbSandbox) session = session_find(call, request->session_id, &error);

    reply.success = session && destroy(call->key_hash, session, &error);
    if (error && error_code(error) != CODE_NOT_FOUND)
        return fail_with(err, error);
    return stream_send_pb(call->rpc->stream, &reply, err);
}
