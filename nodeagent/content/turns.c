#include "nodeagent/content/turns.h"

#include "common/base/random.h"
#include "common/store/store.h"

/* For a deletion that is on its way, and for the difference between two nodes' clocks. */
#define MARGIN_SECONDS 75
#define FIRST_POLL_US 10000
#define LAST_POLL_US 1000000
#define ID_BYTES 8

/* A mark is named SECONDS.ID, for the time by which its turn is over: 0 once that has ended. */
static int64_t seconds_left(const char *mark)
{
    return g_ascii_strtoll(mark, NULL, 10) - time(NULL);
}

/* One that claims more than any turn lasts came from a clock that was wrong. */
static bool is_under_way(const char *mark)
{
    return seconds_left(mark) > 0 && seconds_left(mark) <= 10 * MARGIN_SECONDS;
}

static char *put_mark(const struct space *space, int64_t until, GError **err)
{
    g_autofree char *folder = object_key(space, SWEEPS, NULL);
    g_autofree char *start = g_strdup_printf("%s/%" G_GINT64_FORMAT ".", folder, until);
    g_autofree char *key = random_id(start, ID_BYTES);

    return mark_put(key, err) ? g_steal_pointer(&key) : NULL;
}

static GStrv list_marks(const struct space *space, GError **err)
{
    g_autofree char *folder = object_key(space, SWEEPS, NULL);

    return store_list(folder, err);
}

char *turns_read(const struct space *space, GError **err)
{
    g_auto(GStrv) marks = list_marks(space, err);

    return marks ? g_strjoinv(" ", marks) : NULL;
}

char *turns_await_calm(const struct space *space, GError **err)
{
    for (int pause_us = FIRST_POLL_US;; pause_us = MIN(2 * pause_us, LAST_POLL_US)) {
        g_auto(GStrv) marks = list_marks(space, err);
        bool calm = true;

        if (!marks)
            return NULL;
        /* The first writer makes the folder, which a sweep could not once the disk is full. */
        if (!*marks) {
            g_autofree char *first = put_mark(space, 0, err);

            return first ? g_path_get_basename(first) : NULL;
        }
        for (char **mark = marks; *mark; mark++)
            calm = calm && !is_under_way(*mark);
        if (calm)
            return g_strjoinv(" ", marks);
        g_usleep(pause_us);
    }
}

bool turn_begin(const struct space *space, turn *self, GError **err)
{
    g_autofree char *folder = object_key(space, SWEEPS, NULL);
    g_autoptr(GStrvBuilder) earlier = g_strv_builder_new();
    g_auto(GStrv) marks = list_marks(space, err);

    self->until_us = g_get_monotonic_time() + TURN_SECONDS * G_TIME_SPAN_SECOND;
    g_autofree char *own =
        marks ? put_mark(space, time(NULL) + TURN_SECONDS + MARGIN_SECONDS, err) : NULL;
    if (!own)
        return false;
    for (char **mark = marks; *mark; mark++) {
        g_autofree char *key = g_strconcat(folder, "/", *mark, NULL);

        if (!is_under_way(*mark))
            g_strv_builder_add(earlier, key);
    }
    g_strv_builder_add(earlier, own);
    self->earlier = g_strv_builder_end(earlier);
    return true;
}

/* A new mark stays, so the listing is never again what a writer saw before. */
bool turn_end(const struct space *space, const turn *self, GError **err)
{
    g_autofree char *ended = put_mark(space, 0, err);

    for (char **key = self->earlier; ended && *key; key++)
        if (!store_delete(*key, err))
            return false;
    return ended != NULL;
}

/* No mark's name comes twice, so the listing still never becomes what a writer saw before. */
bool turns_forget(const struct space *space, int64_t old_before, GError **err)
{
    g_autofree char *folder = object_key(space, SWEEPS, NULL);
    g_autoptr(GArray) marks = store_scan(folder, err);

    for (unsigned i = 0; marks && i < marks->len; i++) {
        const struct store_object *mark = &g_array_index(marks, struct store_object, i);

        if (mark->put_seconds >= old_before || is_under_way(mark->name))
            return true;
    }
    for (unsigned i = 0; marks && i < marks->len; i++) {
        const char *name = g_array_index(marks, struct store_object, i).name;
        g_autofree char *key = g_strconcat(folder, "/", name, NULL);

        if (!store_delete(key, err))
            return false;
    }
    return marks != NULL;
}

bool turn_is_over(const turn *self)
{
    return g_get_monotonic_time() >= self->until_us;
}

void turn_clear(turn *self)
{
    g_strfreev(self->earlier);
}
