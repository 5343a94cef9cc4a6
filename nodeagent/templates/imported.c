#include "nodeagent/templates/imported.h"

#include <unistd.h>

#include "common/store/store.h"

#define IMPORTS_PREFIX "imports"
#define OUTLINES_PREFIX "outlines"
#define RECORD_VERSION 1
#define RECORD_SIZE_MAX 1024

GStrv imported_keys(const char *tenant, const PbImportResult *image)
{
    GStrv keys = g_new0(char *, image->n_layers + 1);

    for (size_t i = 0; i < image->n_layers; i++) {
        g_autofree char *chain = g_strdup_printf("%d\n%s\n%s\n%s", RECORD_VERSION, tenant,
                                                 i ? keys[i - 1] : "", image->layers[i]->diff_id);

        keys[i] = g_compute_checksum_for_string(G_CHECKSUM_SHA256, chain, -1);
    }
    return keys;
}

/* NULL also if its layer has left the store. */
static PbImportedLayer *read_record(const char *key)
{
    g_autofree char *name = g_strconcat(IMPORTS_PREFIX "/", key, NULL);
    g_autoptr(GBytes) bytes = store_get(name, RECORD_SIZE_MAX, NULL);
    g_autoptr(PbImportedLayer) record =
        bytes ? pb_unpack(PB_TYPE(ImportedLayer), bytes, NULL) : NULL;

    return record && record->version == RECORD_VERSION &&
                   (!record->layer || layer_is_stored(record->layer, NULL))
               ? g_steal_pointer(&record)
               : NULL;
}

static bool forget(const char *key, GError **err)
{
    g_autofree char *record = g_strconcat(IMPORTS_PREFIX "/", key, NULL);
    g_autofree char *outline = g_strconcat(OUTLINES_PREFIX "/", key, NULL);

    return store_delete(outline, err) && store_delete(record, err);
}

PbImportedLayer *imported_find(const char *key, int outline)
{
    g_autofree char *name = g_strconcat(OUTLINES_PREFIX "/", key, NULL);
    g_autoptr(PbImportedLayer) record = read_record(key);

    return record && store_get_file(name, outline, NULL) ? g_steal_pointer(&record) : NULL;
}

PbImportedLayer *imported_add(const char *key, int layer, int outline, GError **err)
{
    g_autofree char *record_name = g_strconcat(IMPORTS_PREFIX "/", key, NULL);
    g_autofree char *outline_name = g_strconcat(OUTLINES_PREFIX "/", key, NULL);
    g_autoptr(PbImportedLayer) record = pb_copy(&(PbImportedLayer)PB_INIT(ImportedLayer));

    record->version = RECORD_VERSION;
    if (lseek(layer, 0, SEEK_END) > 0 &&
        !(record->layer = layer_put(layer, PB_LAYER_FORMAT_SQUASHFS, err)))
        return NULL;
    g_autoptr(GBytes) bytes = pb_pack(record);
    return forget(key, err) && store_put(record_name, bytes, err) &&
                   store_put_file(outline_name, outline, err)
               ? g_steal_pointer(&record)
               : NULL;
}

bool template_forget_imports(GError **err)
{
    g_auto(GStrv) keys = store_list(IMPORTS_PREFIX, err);

    for (char **key = keys; key && *key; key++) {
        g_autoptr(PbImportedLayer) record = read_record(*key);

        if (!record && !forget(*key, err))
            return false;
    }
    return keys != NULL;
}
