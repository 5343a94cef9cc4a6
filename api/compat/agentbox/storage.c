#include "api/compat/agentbox/storage.h"

#include "api/calls/replies.h"
#include "api/compat/agentbox/session.h"
#include "api/server/inner.h"
#include "api/workspace/twins/merge.h"

#define KEEPER_SUFFIX ".keeper"
#define ATTEMPTS 6
#define RETRY_MS 100

static const struct {
    const char *suffix;
    char *path;
    char *record; /* of what was last merged, in the session */
} parts[] = {
    { ".workspace", WORKSPACE, "/tmp/.paddock-merged-workspace" },
    { ".outputs", OUTPUTS, "/tmp/.paddock-merged-outputs" },
};
#define PARTS G_N_ELEMENTS(parts)

/* The ids of the sessions that this server is merging. Two merges at once would see conflicts. */
static struct {
    GHashTable *ids;
    struct waitq ended;
} merging;

static struct twin twin_of(const char *key_hash, const PbSandbox *sandbox, char *path)
{
    struct peer as_user = inner_peer(key_hash);

    as_user.sandbox = sandbox->id;
    struct peer as_root = as_user;
    if (!sandbox->settings->hardened)
        as_root.user = "root";
    return (struct twin){ .reader = as_root, .writer = as_user, .path = path };
}

static PbSandbox *create_mounting(const char *key_hash, const char *storage, bool copies,
                                  const PbCreateSandboxRequest *plain, GError **err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    PbCreateSandboxRequest request = *plain;
    PbSettings settings = *plain->settings;
    PbVolumeMount mounts[PARTS];
    PbVolumeMount *pointers[PARTS];

    for (size_t i = 0; i < PARTS; i++) {
        g_ptr_array_add(names, name_for(storage, parts[i].suffix));
        mounts[i] = (PbVolumeMount)PB_INIT(VolumeMount);
        mounts[i].name = names->pdata[i];
        mounts[i].path = parts[i].path;
        mounts[i].private_copy = copies;
        pointers[i] = &mounts[i];
    }
    settings.volumes = pointers;
    settings.n_volumes = PARTS;
    request.settings = &settings;
    return inner_call(key_hash, METHOD_CREATE_SANDBOX, &request, err);
}

static bool create_volumes(const char *key_hash, const char *storage, GError **err)
{
    for (size_t i = 0; i < PARTS; i++) {
        PbCreateVolumeRequest request = PB_INIT(CreateVolumeRequest);
        g_autofree char *name = name_for(storage, parts[i].suffix);
        g_autoptr(GError) error = NULL;

        request.name = name;
        pb_free(inner_call(key_hash, METHOD_CREATE_VOLUME, &request, &error));
        if (error && error_code(error) != CODE_ALREADY_EXISTS)
            return fail_with(err, error);
    }
    return true;
}

PbSandbox *storage_create_session(const char *key_hash, const char *storage,
                                  PbCreateSandboxRequest *request, GError **err)
{
    g_autoptr(GError) error = NULL;
    PbSandbox *session = create_mounting(key_hash, storage, false, request, &error);

    if (error_code(error) == CODE_NOT_FOUND) {
        g_clear_error(&error);
        if (create_volumes(key_hash, storage, &error))
            session = create_mounting(key_hash, storage, false, request, &error);
    }
    if (error_code(error) != CODE_FAILED_PRECONDITION) {
        if (error)
            fail_with(err, error);
        return session;
    }
    session = create_mounting(key_hash, storage, true, request, err);
    /* Without its record, a merge takes longer and may keep more, but loses nothing. */
    for (size_t i = 0; session && i < PARTS; i++) {
        const struct twin copy = twin_of(key_hash, session, parts[i].path);

        merge_start(&copy, parts[i].record, NULL);
    }
    return session;
}

static PbSandbox *create_keeper(const char *key_hash, const PbSandbox *session, GError **err)
{
    const char *storage = label_of(session, LABEL_STORAGE);
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);
    PbNetworkPolicy network = PB_INIT(NetworkPolicy);
    PbSettings settings = PB_INIT(Settings);
    g_autofree char *name = name_for(storage, KEEPER_SUFFIX);

    network.mode = PB_NETWORK_MODE_NONE;
    settings.network = &network;
    /* Its user then owns the files, as the session's does. */
    settings.template_ = session->settings->template_;
    request.name = name;
    request.settings = &settings;
    return create_mounting(key_hash, storage, false, &request, err);
}

struct search {
    const char *volume;
    char *writer;
};

static bool search_page(void **reply, void *arg, GError **err)
{
    const PbListVolumesResponse *page = *reply;
    struct search *search = arg;

    for (size_t i = 0; i < page->n_volumes && !search->writer; i++)
        if (g_str_equal(page->volumes[i]->name, search->volume))
            search->writer = g_strdup(page->volumes[i]->writer);
    return true;
}

/* The sandbox's name or id; empty if the volume has no writer. */
static char *writer_name(const char *key_hash, const char *volume, GError **err)
{
    PbListVolumesRequest request = PB_INIT(ListVolumesRequest);
    const struct peer api = inner_peer(key_hash);
    struct search search = { volume };

    if (!peer_list(&api, METHOD_LIST_VOLUMES, &request, search_page, &search, err))
        g_clear_pointer(&search.writer, g_free);
    else if (!search.writer)
        fail(err, CODE_FAILED_PRECONDITION,
             "volume %s has been deleted; end the session with `paddock destroy`", volume);
    return search.writer;
}

static char *written_at(const PbSandbox *sandbox, const char *volume)
{
    for (size_t i = 0; sandbox && !sandbox_is_over(sandbox) && i < sandbox->settings->n_volumes;
         i++) {
        const PbVolumeMount *mount = sandbox->settings->volumes[i];

        if (g_str_equal(mount->name, volume) && !mount->private_copy)
            return mount->path;
    }
    return NULL;
}

static PbSandbox *find_writer(const char *key_hash, const PbSandbox *session, const char *volume,
                              GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    g_autofree char *name = writer_name(key_hash, volume, err);

    if (!name)
        return NULL;
    request.sandbox = name;
    g_autoptr(PbSandbox) writer =
        *name ? inner_call(key_hash, METHOD_GET_SANDBOX, &request, NULL) : NULL;
    return written_at(writer, volume) ? g_steal_pointer(&writer)
                                      : create_keeper(key_hash, session, err);
}

static bool save(const struct merge *merge, GError **err)
{
    PbSyncVolumeRequest request = PB_INIT(SyncVolumeRequest);

    request.name = merge->name;
    g_autoptr(PbVolume) saved = peer_call(&merge->own.reader, METHOD_SYNC_VOLUME, &request, err);
    return saved != NULL;
}

static bool merge_part(const char *key_hash, const PbSandbox *session, size_t part, bool forceful,
                       GError **err)
{
    g_autofree char *volume = name_for(label_of(session, LABEL_STORAGE), parts[part].suffix);
    g_autoptr(PbSandbox) writer = find_writer(key_hash, session, volume, err);

    if (!writer)
        return false;
    struct merge merge = { .own = twin_of(key_hash, session, parts[part].path),
                           .shared = twin_of(key_hash, writer, written_at(writer, volume)),
                           .name = volume,
                           .record = parts[part].record,
                           .save = save };
    if (forceful) {
        merge.own.writer = merge.own.reader;
        merge.shared.writer = merge.shared.reader;
    }
    return merge_run(&merge, err);
}

/* The writer may go, or another session may make the keeper, at any step. */
static bool merge_patiently(const char *key_hash, const PbSandbox *session, size_t part,
                            GError **err)
{
    bool forceful = false;

    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) error = NULL;

        if (merge_part(key_hash, session, part, forceful, &error))
            return true;
        /* Someone has used sudo, or made a folder read-only. */
        forceful |= error_code(error) == CODE_PERMISSION_DENIED;
        if (attempt == ATTEMPTS || error_code(error) == CODE_OUT_OF_RANGE)
            return fail(err, CODE_ABORTED,
                        "the session has its files in %s, but could not share them with its "
                        "tenant_id, and tries again at its next call: %s",
                        parts[part].path, error->message);
        if (!fiber_sleep((int64_t)RETRY_MS << (attempt - 1), err))
            return false;
    }
}

static bool has_copies(const PbSandbox *session)
{
    return label_of(session, LABEL_STORAGE) && session->settings->n_volumes &&
           session->settings->volumes[0]->private_copy;
}

bool storage_sync(const char *key_hash, const PbSandbox *session, GError **err)
{
    bool ok = true;

    if (!has_copies(session))
        return true;
    merging.ids = merging.ids ?: g_hash_table_new(g_str_hash, g_str_equal);
    while (g_hash_table_contains(merging.ids, session->id))
        if (!waitq_wait(&merging.ended, err))
            return false;
    g_hash_table_add(merging.ids, session->id);
    for (size_t i = 0; ok && i < PARTS; i++)
        ok = merge_patiently(key_hash, session, i, err);
    g_hash_table_remove(merging.ids, session->id);
    waitq_wake(&merging.ended);
    return ok;
}

void storage_release(const char *key_hash, const PbSandbox *session)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);
    char *storage = label_of(session, LABEL_STORAGE);

    if (!has_copies(session))
        return;
    g_autoptr(GPtrArray) others = sessions_list(key_hash, storage, NULL);
    g_autofree char *keeper = name_for(storage, KEEPER_SUFFIX);
    request.sandbox = keeper;
    if (others && !others->len)
        pb_free(inner_call(key_hash, METHOD_DESTROY_SANDBOX, &request, NULL));
}
