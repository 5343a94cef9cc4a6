/* cluster backup and cluster restore. */
#include "common/pki/backup.h"
#include "api/cli/base/print.h"
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "common/json/json.h"

#define RESTORE_TRIES 5
#define RETRY_MS 200
/* For the next leader to read all the records. */
#define SERVING_MS 300000

static void report(const struct invocation *call, const char *done, const PbBackupFile *backup)
{
    size_t records = backup_record_count(backup);

    if (!call->json) {
        print_line("%s %zu records of %s", done, records, backup->origin->cluster_id);
        return;
    }
    json_t *json = pb_to_json(backup->origin, JSON_PLAIN);
    json_object_set_new(json, "records", json_integer((json_int_t)records));
    print_json(json);
}

static bool fetch(client *api, PbBackupFile *backup, GError **err)
{
    PbBackUpClusterRequest request = PB_INIT(BackUpClusterRequest);
    g_autoptr(PbBackUpClusterResponse) last = NULL;

    do {
        PbBackUpClusterResponse *reply = client_call(api, METHOD_BACK_UP_CLUSTER, &request, err);

        pb_free(last);
        if (!(last = reply))
            return false;
        if (!reply->origin || !reply->page)
            return fail(err, CODE_INTERNAL, "the server sent a backup with a part missing");
        if (!backup->origin)
            backup->origin = g_steal_pointer(&reply->origin);
        backup->pages = g_renew(PbBackupPage *, backup->pages, backup->n_pages + 1);
        backup->pages[backup->n_pages++] = g_steal_pointer(&reply->page);
        request.page_token = reply->next_page_token;
    } while (*request.page_token);
    return true;
}

static bool back_up(struct invocation *call, GError **err)
{
    g_autoptr(PbBackupFile) backup = pb_copy(&(PbBackupFile)PB_INIT(BackupFile));
    g_autoptr(client) api = command_operand(call, "backup file", err) ? client_find(err) : NULL;

    if (!api || !fetch(api, backup, err) || !backup_file_save(call->operand, backup, err))
        return false;
    report(call, "saved", backup);
    return true;
}

const struct command cluster_backup_command = {
    .name = "backup",
    .summary = "Save the records of tenants, keys, nodes and sandboxes, but not their disks",
    .usage = "FILE [OPTIONS]",
    .example = "paddock cluster backup monday.backup",
    .takes_operand = true,
    .run = back_up,
};

static bool send_pages(client *api, const PbBackupFile *backup, char *checksum, GError **err)
{
    PbRestoreClusterRequest request = PB_INIT(RestoreClusterRequest);

    request.checksum = checksum;
    request.origin = backup->origin;
    for (; request.page_number < backup->n_pages; request.page_number++) {
        request.page = backup->pages[request.page_number];
        request.last = request.page_number + 1 == backup->n_pages;
        g_autoptr(PbRestoreClusterResponse) reply =
            client_call(api, METHOD_RESTORE_CLUSTER, &request, err);
        if (!reply || reply->done)
            return reply != NULL;
    }
    return fail(err, CODE_INTERNAL, "the server took every page, and did not restore them");
}

/* A new leader has none of the pages that the last one was sent. */
static bool send_backup(client *api, const PbBackupFile *backup, char *checksum, GError **err)
{
    for (int tries = 1;; tries++) {
        g_autoptr(GError) error = NULL;

        if (send_pages(api, backup, checksum, &error))
            return true;
        if (tries == RESTORE_TRIES || error_code(error) != CODE_ABORTED)
            return fail_with(err, error);
    }
}

static bool await_serving(client *api, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(SERVING_MS);
    PbGetClusterRequest request = PB_INIT(GetClusterRequest);

    for (;;) {
        g_autoptr(GError) error = NULL;
        g_autoptr(PbCluster) cluster = client_call(api, METHOD_GET_CLUSTER, &request, &error);

        if (cluster)
            return true;
        if (error_code(error) != CODE_UNAVAILABLE || !fiber_sleep(RETRY_MS, NULL))
            return fail(err, error_code(error), "the backup is restored, but: %s", error->message);
    }
}

static bool restore(struct invocation *call, GError **err)
{
    g_autofree char *checksum = NULL;
    g_autoptr(PbBackupFile) backup = command_operand(call, "backup file", err)
                                         ? backup_file_load(call->operand, &checksum, err)
                                         : NULL;
    g_autoptr(client) api = backup ? client_find(err) : NULL;

    if (!api || !send_backup(api, backup, checksum, err) || !await_serving(api, err))
        return false;
    report(call, "restored", backup);
    if (!call->json)
        say("nothing is collected until you run `paddock cluster confirm-restore`");
    return true;
}

const struct command cluster_restore_command = {
    .name = "restore",
    .summary = "Load a backup into a cluster that was started on an empty etcd",
    .usage = "FILE [OPTIONS]",
    .example = "paddock cluster restore monday.backup",
    .takes_operand = true,
    .run = restore,
};
