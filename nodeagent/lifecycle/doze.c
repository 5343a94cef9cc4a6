#include "nodeagent/lifecycle/doze.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/daemon/log.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/suspend.h"
#include "nodeagent/lifecycle/pause.h"
#include "nodeagent/vault/vault.h"
#include "nodeagent/volumes/save.h"

/* One with more than this to save waits longer in proportion, since it also takes longer to wake.
 */
#define LIGHT_BYTES (64 << 20)

static int64_t after_ms;

void doze_after(uint64_t seconds)
{
    after_ms = (int64_t)MIN(seconds, INT32_MAX) * 1000;
}

/* No less than a capture would copy: QEMU's own pages, and the top of the disk. */
static int64_t weight_of(const sandbox *one)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", vm_pid(one->vm));
    g_autofree char *text = NULL;
    g_auto(GStrv) pages =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", " ", 0);
    struct stat top;

    if (g_strv_length(pages) < 3 || stat(one->disk->path, &top) < 0)
        return 0;
    int64_t own = g_ascii_strtoll(pages[1], NULL, 10) - g_ascii_strtoll(pages[2], NULL, 10);
    return own * getpagesize() + top.st_blocks * DEV_BSIZE;
}

/* A volume's writer is left alone, or each of its periodic saves would wake it. */
static bool is_unused(const sandbox *one)
{
    return one->vm && !one->ended && !one->pause && !one->busy.held && !one->commands &&
           !one->detached && !one->placement->ephemeral && !volumes_are_held(one->placement) &&
           !channel_is_lost(vm_channel(one->vm)) && now_ms() - one->used_ms >= after_ms;
}

static void try_doze(sandbox *one)
{
    int64_t used_ms = one->used_ms;
    g_autoptr(GError) error = NULL;

    /* Asked without the lock, so that a guest that is slow to answer holds up no caller. */
    if (!is_unused(one) || now_ms() - used_ms < after_ms * (weight_of(one) / LIGHT_BYTES) ||
        !guest_is_vacant(one->vm) || !vault_make_room(0, NULL))
        return;
    /* One at a time: there is no hurry, and other guests need the cores. */
    static struct fiber_lock turn;
    fiber_lock(&turn, NULL);
    if (is_unused(one) && one->used_ms == used_ms && fiber_lock(&one->busy, NULL)) {
        if (!sandbox_doze(one, &error) && !one->ended)
            log_warning("%s stays awake: %s", one->placement->id, error->message);
        fiber_unlock(&one->busy);
    }
    fiber_unlock(&turn);
}

static void try_and_put_off(void *arg)
{
    g_autoptr(sandbox) one = arg;

    try_doze(one);
    one->doze_try_ms = now_ms() + after_ms;
}

void doze_if_due(sandbox *one, int64_t unused_ms)
{
    if (!after_ms || unused_ms < after_ms || now_ms() < one->doze_try_ms || !is_unused(one))
        return;
    one->doze_try_ms = INT64_MAX;
    fiber_go(try_and_put_off, sandbox_ref(one));
}
