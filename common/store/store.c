#include "common/store/store.h"

#include "common/base/random.h"
#include "common/store/backend.h"

#define CHECKS_PREFIX "checks"
#define CHECK_ID_BYTES 12

static const struct store_backend *backend;
static GError *unopened;

bool store_is_service(const char *setting)
{
    return *setting != '/' && strstr(setting, "://");
}

void store_open(const char *setting)
{
    g_clear_error(&unopened);
    backend = store_is_service(setting) ? &s3_backend : &folder_backend;
    backend->open(setting, &unopened);
}

static bool check_open(GError **err)
{
    g_assert(backend);
    return !unopened || fail_with(err, unopened);
}

bool fail_no_object(const char *key, GError **err)
{
    return fail(err, CODE_NOT_FOUND, "%s is not in the store", key);
}

bool fail_oversized(const char *key, GError **err)
{
    return fail(err, CODE_DATA_LOSS, "%s in the store is larger than Paddock wrote it", key);
}

bool store_put_new(const char *key, GBytes *value, GError **err)
{
    return check_open(err) && backend->put_new(key, value, err);
}

bool store_put(const char *key, GBytes *value, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (store_size(key, &(uint64_t){ 0 }, &error))
        return true;
    return error->code == CODE_NOT_FOUND ? store_put_new(key, value, err) : fail_with(err, error);
}

GBytes *store_get(const char *key, size_t most, GError **err)
{
    return check_open(err) ? backend->get(key, most, err) : NULL;
}

bool store_size(const char *key, uint64_t *size, GError **err)
{
    return check_open(err) && backend->size(key, size, err);
}

static void object_clear(void *object)
{
    g_free(((struct store_object *)object)->name);
}

static GArray *list(const char *prefix, bool scan, GError **err)
{
    g_autoptr(GArray) objects = g_array_new(FALSE, FALSE, sizeof(struct store_object));

    g_array_set_clear_func(objects, object_clear);
    return check_open(err) && backend->list(prefix, scan, objects, err) ? g_steal_pointer(&objects)
                                                                        : NULL;
}

GArray *store_scan(const char *prefix, GError **err)
{
    return list(prefix, true, err);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct store_object *)a)->name, ((const struct store_object *)b)->name);
}

GStrv store_list(const char *prefix, GError **err)
{
    g_autoptr(GArray) objects = list(prefix, false, err);

    if (!objects)
        return NULL;
    GStrv names = g_new0(char *, objects->len + 1);
    g_array_sort(objects, by_name);
    for (unsigned i = 0; i < objects->len; i++)
        names[i] = g_steal_pointer(&g_array_index(objects, struct store_object, i).name);
    return names;
}

bool store_delete(const char *key, GError **err)
{
    return check_open(err) && backend->delete (key, err);
}

bool store_prune(const char *prefix, GError **err)
{
    return check_open(err) && backend->prune(prefix, err);
}

static bool read_back(const char *key, GBytes *value, GError **err)
{
    g_autoptr(GBytes) found = store_get(key, g_bytes_get_size(value), err);
    g_auto(GStrv) names = found ? store_list(CHECKS_PREFIX, err) : NULL;

    return names && ((g_bytes_equal(found, value) &&
                      g_strv_contains((const char *const *)names, strchr(key, '/') + 1)) ||
                     fail(err, CODE_FAILED_PRECONDITION,
                          "the store does not show an object as soon as it has taken it; use a "
                          "service that is strongly consistent"));
}

bool store_check(GError **err)
{
    g_autofree char *key = random_id(CHECKS_PREFIX "/", CHECK_ID_BYTES);
    g_autoptr(GBytes) value = g_bytes_new(key, strlen(key));

    if (!store_put_new(key, value, err))
        return false;
    bool ok = read_back(key, value, err);
    return store_delete(key, ok ? err : NULL) && ok;
}
