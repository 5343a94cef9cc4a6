#include "nodeagent/processes/carry.h"

#include "common/base/process_id.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/processes/detached.h"
#include "nodeagent/processes/journal.h"
#include "nodeagent/sandboxes/sandbox.h"
#include "nodeagent/snapshots/parts.h"
#include "nodeagent/snapshots/state.h"
#include "nodeagent/storage/ledger.h"
#include "nodeagent/vault/vault.h"

#define FORMAT_VERSION 1
/* A part ends with the command that takes it past this. */
#define PART_BYTES ((size_t)4 << 20)

struct file {
    const char *path;
    GBytes *content;
};

static bool is_running(const PbProcessRecord *record)
{
    return record->process->detached && !record->process->ended_at;
}

GPtrArray *carry_list_running(const sandbox *of, GError **err)
{
    GPtrArray *all = journal_sync(err) ? ledger_list(of->placement->id, err) : NULL;

    for (unsigned i = all ? all->len : 0; i-- > 0;)
        if (!is_running(all->pdata[i]))
            g_ptr_array_remove_index(all, i);
    return all;
}

/* Empties the list. */
static bool keep_part(GPtrArray *commands, PbSavedManifest *into, GError **err)
{
    PbSavedLedger ledger = PB_INIT(SavedLedger);

    ledger.version = FORMAT_VERSION;
    ledger.commands = (PbSavedCommand **)commands->pdata;
    ledger.n_commands = commands->len;
    g_autoptr(GBytes) packed = pb_pack(&ledger);
    PbPart *part = vault_keep_bytes(packed, err);

    g_ptr_array_set_size(commands, 0);
    if (part)
        parts_append(&into->ledger, &into->n_ledger, part);
    return part != NULL;
}

/* The log may grow meanwhile, and a guest resends only from where one of its own chunks began. */
static bool add_log(PbSavedCommand *command, GError **err)
{
    const PbProcess *info = command->record->process;
    uint64_t offset = info->first_offset;

    while (offset < info->output_bytes) {
        g_autoptr(GPtrArray) chunks = ledger_read(info->id, &offset, true, err);

        if (!chunks || !chunks->len)
            return chunks != NULL;
        command->chunks = g_renew(PbLogChunk *, command->chunks, command->n_chunks + chunks->len);
        for (unsigned i = 0; i < chunks->len && offset < info->output_bytes; i++) {
            PbLogChunk *chunk = g_steal_pointer(&chunks->pdata[i]);

            chunk->data.len = MIN(chunk->data.len, info->output_bytes - offset);
            offset += chunk->data.len;
            command->chunks[command->n_chunks++] = chunk;
        }
    }
    return true;
}

static bool pack(const GPtrArray *records, bool with_logs, PbSavedManifest *into, GError **err)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func(pb_free);
    size_t bytes = 0;

    while (into->n_ledger)
        parts_remove(into->ledger, &into->n_ledger, 0);
    for (unsigned i = 0; i < records->len; i++) {
        PbSavedCommand *command = pb_copy(&(PbSavedCommand)PB_INIT(SavedCommand));

        command->record = pb_copy(records->pdata[i]);
        g_ptr_array_add(commands, command);
        if (with_logs && !add_log(command, err))
            return false;
        bytes += protobuf_c_message_get_packed_size(&command->base);
        if (bytes < PART_BYTES && i + 1 < records->len)
            continue;
        if (!keep_part(commands, into, err))
            return false;
        bytes = 0;
    }
    return true;
}

bool carry_pack_running(const GPtrArray *running, PbSavedManifest *into, GError **err)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();

    return pack(into->memory ? running : none, false, into, err);
}

bool carry_pack_all(const sandbox *of, PbSavedManifest *into, GError **err)
{
    g_autoptr(GPtrArray) all = journal_sync(err) ? ledger_list(of->placement->id, err) : NULL;

    return all && pack(all, true, into, err);
}

static bool read_file(void *arg, GError **err)
{
    struct file *file = arg;
    char *data;
    gsize size;

    if (g_file_get_contents(file->path, &data, &size, err))
        file->content = g_bytes_new_take(data, size);
    return file->content != NULL;
}

static PbSavedLedger *open_part(const PbPart *part, const PbSavedKeys *keys, GError **err)
{
    g_autofree char *path = vault_fetch(part, keys, err);
    struct file file = { path };

    if (!path || !fiber_offload(read_file, &file, err))
        return NULL;
    g_autoptr(GBytes) content = file.content;
    g_autoptr(PbSavedLedger) ledger = pb_unpack(PB_TYPE(SavedLedger), content, err);

    if (!ledger || ledger->version == FORMAT_VERSION)
        return g_steal_pointer(&ledger);
    fail(err, CODE_UNIMPLEMENTED, "a later version of Paddock saved this; upgrade the node");
    return NULL;
}

static void set_text(char **field, const char *text)
{
    char *copy = g_strdup(text);

    if (*field != protobuf_c_empty_string)
        g_free(*field);
    *field = copy;
}

static void make_copy(PbProcessRecord *record, const PbPlacement *placement,
                      const PbSavedStart *from)
{
    PbProcess *info = record->process;
    g_autofree char *id = process_id_new(node_name, placement->ephemeral ? NULL : placement->id);

    if (!*record->id_in_guest)
        set_text(&record->id_in_guest, info->id);
    set_text(&info->id, id);
    set_text(&info->sandbox_id, placement->id);
    set_text(&info->sandbox_name, placement->name);
    set_text(&record->owner, from->owner);
    info->output_bytes = 0;
}

static bool write_commands(const PbSavedLedger *ledger, const sandbox *into,
                           const PbSavedStart *from, GError **err)
{
    g_autofree struct ledger_entry *entries = g_new0(struct ledger_entry, ledger->n_commands);
    size_t count = 0;

    for (size_t i = 0; i < ledger->n_commands; i++) {
        const PbSavedCommand *command = ledger->commands[i];

        if (!from->continues && !is_running(command->record))
            continue;
        if (!from->continues)
            make_copy(command->record, into->placement, from);
        for (size_t j = 0; from->continues && j < command->n_chunks; j++)
            g_queue_push_tail(&entries[count].chunks, command->chunks[j]);
        entries[count++].record = command->record;
    }
    bool ok = ledger_write(entries, count, err);
    while (count)
        g_queue_clear(&entries[--count].chunks);
    return ok;
}

bool carry_unpack(sandbox *into, const PbSavedStart *from, GError **err)
{
    g_autoptr(PbSavedManifest) manifest = state_open(from->state, from->keys, err);

    if (!manifest || !(from->continues ? ledger_forget(into->placement->id, err)
                                       : processes_take_up(into, 0, err)))
        return false;
    if (!from->continues && (from->disk_only || !manifest->memory))
        return true;
    for (size_t i = 0; i < manifest->n_ledger; i++) {
        g_autoptr(PbSavedLedger) ledger = open_part(manifest->ledger[i], from->keys, err);

        if (!ledger || !write_commands(ledger, into, from, err))
            return false;
    }
    return true;
}
