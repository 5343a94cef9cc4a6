#include "nodeagent/guests/pool.h"

#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/direct.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/storage/cache.h"

#define DEMAND_WINDOW_MS 30000
#define REVIEW_MS 1000
#define RETRY_MS 2000
/* A clone keeps a core busy, so let the claimed guest's first command go ahead of it. */
#define REFILL_DELAY_MS 40

struct warm {
    guest guest;
    int64_t cpu_ns; /* as it became ready */
};

struct pool {
    struct size_class class;
    memory_image *image;
    struct fiber_lock opening;
    uint32_t least;
    GQueue ready;   /* of struct warm */
    GArray *demand; /* when guests were taken, oldest first */
    unsigned takers;
    struct waitq taken;
};

static struct metric take_seconds = {
    METRIC_HISTOGRAM,
    "paddock_node_guest_wait_seconds",
    "How long a new sandbox waited for a guest.",
    { "source" },
};

static struct pool_config config;
static GList *pools;
static uint32_t pooled;

/* More clones at once than cores only makes each one late. */
static unsigned cloning;
static struct waitq clone_done;

void pools_start(const struct pool_config *given)
{
    config = *given;
}

bool pools_are_kept(void)
{
    return config.most > 0;
}

uint32_t pools_ready(void)
{
    uint32_t ready = 0;

    for (GList *link = pools; link; link = link->next)
        ready += ((struct pool *)link->data)->ready.length;
    return ready;
}

void pools_announce(void)
{
    for (GList *link = pools; link; link = link->next) {
        const struct pool *pool = link->data;

        config.changed(&pool->class, pool->ready.length);
    }
}

static bool open_image(struct pool *pool, GError **err)
{
    if (!fiber_lock(&pool->opening, err))
        return false;
    if (!pool->image)
        pool->image = memory_image_open(&pool->class, err);
    fiber_unlock(&pool->opening);
    return pool->image != NULL;
}

static bool clone_guest(struct pool *pool, unsigned weight, guest *out, GError **err)
{
    if (!open_image(pool, err))
        return false;
    g_autoptr(memory_image) image = memory_image_ref(pool->image);
    while (cloning >= g_get_num_processors())
        if (!waitq_wait(&clone_done, err))
            return false;
    cloning++;
    bool ok = memory_image_clone(image, weight, out, err);
    /* It may have been deleted, or QEMU upgraded: the next try finds or makes the right one. */
    if (!ok && pool->image == image)
        g_clear_pointer(&pool->image, memory_image_close);
    cloning--;
    waitq_wake(&clone_done);
    return ok;
}

static uint32_t wanted(struct pool *pool)
{
    unsigned old = 0;

    while (old < pool->demand->len &&
           g_array_index(pool->demand, int64_t, old) < now_ms() - DEMAND_WINDOW_MS)
        old++;
    g_array_remove_range(pool->demand, 0, old);
    return MAX(pool->least, pool->demand->len);
}

static guest pop(struct pool *pool)
{
    g_autofree struct warm *oldest = g_queue_pop_head(&pool->ready);

    /* Its taker pays for its making, but not for what may have been days of waiting. */
    vm_waive_since(oldest->guest.vm, oldest->cpu_ns);
    pooled--;
    config.changed(&pool->class, pool->ready.length);
    return oldest->guest;
}

static void grow(struct pool *pool)
{
    g_autoptr(GError) error = NULL;
    guest fresh = { 0 };

    pooled++;
    if (clone_guest(pool, pool->class.shape.weight, &fresh, &error) &&
        guest_rehearse(fresh.vm, pool->class.shape.template, pool->class.disk_mib, "echo",
                       &error)) {
        struct warm warm = { fresh, vm_cpu_ns(fresh.vm) };

        g_queue_push_tail(&pool->ready, g_memdup2(&warm, sizeof warm));
        config.changed(&pool->class, pool->ready.length);
        return;
    }
    log_warning("fill a pool: %s", error->message);
    pooled--;
    guest_discard(&fresh);
    fiber_sleep(RETRY_MS, NULL);
}

static void rest(struct pool *pool)
{
    g_auto(fiber_scope) limit = fiber_limit(REVIEW_MS);

    if (waitq_wait(&pool->taken, NULL))
        fiber_sleep(REFILL_DELAY_MS, NULL);
}

/* One fiber a pool. It ends, and frees the pool, when nothing is wanted of it. */
static void tend(void *arg)
{
    g_autofree struct pool *pool = arg;

    for (uint32_t target; (target = wanted(pool)) || pool->ready.length || pool->takers;) {
        /* Without slack, each guest that is taken would cost a second one, made and thrown away. */
        if (pool->ready.length > MAX(pool->least, 2 * pool->demand->len))
            guest_discard_later(pop(pool));
        /* Callers who found the pool empty come first. */
        else if (pool->ready.length < target && pooled < config.most && !pool->takers)
            grow(pool);
        else
            rest(pool);
    }
    pools = g_list_remove(pools, pool);
    g_clear_pointer(&pool->image, memory_image_close);
    g_array_unref(pool->demand);
}

static struct pool *pool_of(const struct size_class *class)
{
    for (GList *link = pools; link; link = link->next) {
        const struct size_class *has = &((struct pool *)link->data)->class;

        if (has->shape.template == class->shape.template &&
            has->shape.vcpus == class->shape.vcpus &&
            has->shape.memory_mib == class->shape.memory_mib && has->disk_mib == class->disk_mib)
            return link->data;
    }
    struct pool *pool = g_new0(struct pool, 1);
    pool->class = *class;
    pool->demand = g_array_new(FALSE, FALSE, sizeof(int64_t));
    pools = g_list_prepend(pools, pool);
    fiber_go(tend, pool);
    return pool;
}

bool pool_keep(const struct size_class *class, uint32_t least, GError **err)
{
    struct pool *pool = pool_of(class);

    for (GList *link = pools; link; link = link->next)
        ((struct pool *)link->data)->least = 0;
    pool->least = MIN(least, config.most);
    pool->takers++;
    bool ok = open_image(pool, err);
    pool->takers--;
    waitq_wake(&pool->taken);
    return ok;
}

static bool take_ready(struct pool *pool, guest *out)
{
    while (pool->ready.length) {
        *out = pop(pool);
        if (!channel_is_lost(vm_channel(out->vm)))
            return true;
        guest_discard_later(*out);
    }
    return false;
}

bool pool_take(const struct size_class *class, guest *out, GError **err)
{
    /* Also for a guest that is waiting: its sandbox may have to boot again. */
    if (!cache_fetch(class->shape.template, err))
        return false;
    int64_t asked = now_ms();

    if (direct_is_better(class)) {
        bool booted = direct_boot(class, out, err);

        metric_observe(&take_seconds, (double)(now_ms() - asked) / 1000, "boot");
        return booted;
    }
    struct pool *pool = pool_of(class);

    pool->takers++;
    /* The refill is this taker's doing. */
    pool->class.shape.weight = class->shape.weight;
    bool warm = take_ready(pool, out);
    if (warm)
        vm_weigh_at_least(out->vm, class->shape.weight);
    bool ok = warm || clone_guest(pool, class->shape.weight, out, err);
    metric_observe(&take_seconds, (double)(now_ms() - asked) / 1000, warm ? "pool" : "clone");
    pool->takers--;
    if (ok)
        g_array_append_vals(pool->demand, &(int64_t){ now_ms() }, 1);
    waitq_wake(&pool->taken);
    return ok;
}
