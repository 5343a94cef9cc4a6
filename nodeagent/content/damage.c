#include "nodeagent/content/damage.h"

#include "common/store/store.h"
#include "nodeagent/content/turns.h"

#define DAMAGED "damaged"

void damage_report(const struct space *space, const stored_name *piece)
{
    g_autofree char *key = object_key(space, DAMAGED, piece);

    mark_put(key, NULL);
}

static bool clear(const struct space *space, const stored_name *piece, const turn *own,
                  GError **err)
{
    g_autofree char *report = object_key(space, DAMAGED, piece);
    g_autofree char *key = object_key(space, PIECES, piece);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) sound = piece_get(space, piece, &error);

    if (!sound && !is_lost(error))
        return fail_with(err, error);
    if (turn_is_over(own))
        return true;
    return (error_code(error) != CODE_DATA_LOSS || store_delete(key, err)) &&
           store_delete(report, err);
}

bool damage_clear(const struct space *space, GError **err)
{
    g_autofree char *prefix = object_key(space, DAMAGED, NULL);
    g_auto(GStrv) names = store_list(prefix, err);
    g_auto(turn) own = { 0 };
    stored_name piece;

    if (!names || !*names)
        return names != NULL;
    if (!turn_begin(space, &own, err))
        return false;
    for (char **name = names; *name && !turn_is_over(&own); name++)
        if (name_parse(*name, &piece) && !clear(space, &piece, &own, err))
            return false;
    return turn_end(space, &own, err);
}
