#include "nodeagent/guests/direct.h"

#include "nodeagent/guests/claim.h"

/* An image gets a memory image at the use after this many, in one window. */
#define BOOTS_MAX 3
#define WINDOW_MS 600000

bool direct_is_better(const struct size_class *class)
{
    static GHashTable *uses;
    static int64_t window_end;
    const struct template *template = class->shape.template;

    if (*template->warm || memory_image_exists(class))
        return false;
    if (!uses)
        uses = g_hash_table_new(NULL, NULL);
    if (now_ms() > window_end) {
        g_hash_table_remove_all(uses);
        window_end = now_ms() + WINDOW_MS;
    }
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, template)) + 1;
    g_hash_table_insert(uses, (void *)template, GUINT_TO_POINTER(count));
    return count <= BOOTS_MAX;
}

bool direct_boot(const struct size_class *class, guest *out, GError **err)
{
    /* More at once than cores only makes each one late. */
    static unsigned booting;
    static struct waitq booted;
    guest fresh = { 0 };

    while (booting >= g_get_num_processors())
        if (!waitq_wait(&booted, err))
            return false;
    booting++;
    bool ok = (fresh.disk = disk_format(class->disk_mib, err)) &&
              (fresh.vm = vm_start(&class->shape, VM_BOOTED, NULL, fresh.disk, err)) &&
              guest_ping(fresh.vm, err);
    booting--;
    waitq_wake(&booted);
    if (!ok) {
        guest_discard_later(fresh);
        return fail_within(err, "boot the template: ");
    }
    *out = fresh;
    return true;
}
