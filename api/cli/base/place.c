#include "api/cli/base/place.h"

#include <glib.h>
#include <stdbool.h>

char *place_digest(const char *place)
{
    g_autofree char *machine = NULL;
    /* Containers often have no id. */
    bool has_id = g_file_get_contents("/etc/machine-id", &machine, NULL, NULL) && *machine;
    g_autofree char *both = g_strconcat(has_id ? machine : g_get_host_name(), place, NULL);

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
}
