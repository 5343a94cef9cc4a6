#include "nodeagent/templates/imported.h"

#include <unistd.h>

#include "common/store/store.h"
#include "nodeagent/content/part.h"

#define RECORD_VERSION 1

GStrv imported_keys(const struct space *space, const PbImportResult *image)
{
    GStrv keys = g_new0(char *, image->n_layers + 1);

    for (size_t i = 0; i < image->n_layers; i++) {
        g_autofree char *chain = g_strdup_printf("%d\n%s\n%s", RECORD_VERSION, i ? keys[i - 1] : "",
                                                 image->layers[i]->diff_id);
        stored_name name = space_name(space, "import", chain);

        keys[i] = g_strdup(name_spell(&name).text);
    }
    return keys;
}

stored_name imported_note(const char *key)
{
    stored_name name = { 0 };

    name_parse(key, &name);
    return name;
}

PbImportedLayer *imported_find(const struct space *space, const char *key, int outline)
{
    stored_name name = imported_note(key);
    g_autoptr(entry) note = entry_get(space, ENTRIES, &name, NULL);
    g_autoptr(PbImportedLayer) record =
        note ? pb_unpack(PB_TYPE(ImportedLayer), note->body, NULL) : NULL;

    return record && record->version == RECORD_VERSION &&
                   (!record->layer || part_check(space, record->layer->digest, NULL)) &&
                   part_get(space, record->outline, outline, NULL)
               ? g_steal_pointer(&record)
               : NULL;
}

PbImportedLayer *imported_add(const struct space *space, const char *key, int layer, int outline,
                              GError **err)
{
    g_autofree char *digest = file_digest(outline, err);
    PbImportedLayer record = PB_INIT(ImportedLayer);
    bool changes = lseek(layer, 0, SEEK_END) > 0;

    if (!digest || !part_put(space, digest, outline, err))
        return NULL;
    g_autoptr(PbTemplateLayer) stored =
        changes ? layer_put(space, layer, PB_LAYER_FORMAT_SQUASHFS, err) : NULL;
    if (changes && !stored)
        return NULL;
    record.version = RECORD_VERSION;
    record.layer = stored;
    record.outline = digest;
    g_autoptr(GBytes) body = pb_pack(&record);
    g_autoptr(entry) note = entry_new(body);
    stored_name name = imported_note(key), link = part_name(space, digest);
    g_autofree char *earlier = object_key(space, ENTRIES, &name);

    g_array_append_val(note->entries, link);
    return store_delete(earlier, err) && entry_put(space, ENTRIES, &name, note, err)
               ? pb_copy(&record)
               : NULL;
}
