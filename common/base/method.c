#include "common/base/method.h"

const struct method *method_find(const char *path)
{
    static GHashTable *by_path;

    if (!by_path) {
        by_path = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < METHOD_COUNT; i++)
            g_hash_table_insert(by_path, (char *)methods[i].path, (void *)&methods[i]);
    }
    return g_hash_table_lookup(by_path, path);
}
