#include "common/audit/shipper.h"

#include "common/audit/audit.h"
#include "common/audit/batch.h"
#include "common/audit/pen.h"
#include "common/audit/spool.h"
#include "common/daemon/log.h"
#include "common/loop/fiber.h"

/* Lets the command that caused an entry finish before the disk is synced for it. */
#define GATHER_MS 200
#define PACE_MS 1000
#define FLUSH_MS 1000
#define ASK_MS 2000
/* Files that are shipped in a row before the anchor gets its turn. */
#define RUN_MAX 16

static struct {
    char *writer;
    audit_ask_fn ask;
    fiber *fiber;
    pen *pen;
    bool stale;  /* the chain is to be opened again */
    bool afresh; /* under a new name */
    bool failing;
    int64_t anchor_at_ms;
    uint64_t synced; /* the spool's files before this one are durable */
    uint64_t flushes_asked, flushes_done;
    struct waitq stirred, round_ended;
} self;

static void *ask_leader(enum method_id method, const void *request, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(ASK_MS);

    return self.ask(method, request, err);
}

struct opening {
    char *name;
    PbOpenedChain *reply;
    pen *pen;
};

static bool find_name(void *arg, GError **err)
{
    g_autofree char *id = spool_chain_id(self.afresh, err);

    ((struct opening *)arg)->name = id ? g_strconcat(self.writer, ".", id, NULL) : NULL;
    return id != NULL;
}

static bool resume(void *arg, GError **err)
{
    struct opening *opening = arg;

    opening->pen = pen_resume(opening->name, opening->reply, err);
    return opening->pen != NULL;
}

static bool open_chain(GError **err)
{
    struct opening opening = { 0 };
    PbOpenChainRequest request = PB_INIT(OpenChainRequest);

    if (!fiber_offload(find_name, &opening, err))
        return false;
    g_autofree char *name = request.chain = opening.name;
    self.afresh = self.stale = false;
    opening.reply = ask_leader(METHOD_OPEN_CHAIN, &request, err);
    if (!opening.reply || !fiber_offload(resume, &opening, err)) {
        self.stale = true;
        return false;
    }
    pen_free(self.pen);
    self.pen = opening.pen;
    return true;
}

static bool ship(void *file, GError **err)
{
    return pen_ship(self.pen, *(uint64_t *)file, err);
}

static bool sync_spool(void *from, GError **err)
{
    spool_sync(*(uint64_t *)from);
    return true;
}

static bool ship_files(GError **err)
{
    uint64_t last = spool_newest();

    for (uint64_t file = 0, run = 0; file < last && run < RUN_MAX; run++) {
        file = spool_oldest();
        if (!fiber_offload(ship, &file, err))
            return false;
        /* A power cut would bring back a durable file whose removal was not. */
        if (file <= self.synced)
            fiber_offload(sync_spool, &(uint64_t){ UINT64_MAX }, NULL);
        spool_forget_oldest();
    }
    return true;
}

static void anchor(void)
{
    unsigned count;
    g_autoptr(PbAnchorChainRequest) request =
        anchor_request(self.pen->chain.name, self.pen->unanchored, &count);
    g_autoptr(GError) error = NULL;
    g_autoptr(PbNothing) reply = ask_leader(METHOD_ANCHOR_CHAIN, request, &error);

    if (reply)
        g_array_remove_range(self.pen->unanchored, 0, count);
    self.stale |= error_code(error) == CODE_ABORTED;
    self.anchor_at_ms = now_ms() + MAX(self.pen->opened->anchor_ms, reply ? 0 : PACE_MS);
}

static bool has_unanchored(void)
{
    return self.pen && self.pen->unanchored->len;
}

static bool is_awaited(void)
{
    return self.flushes_done < self.flushes_asked;
}

static void note_outcome(const GError *error)
{
    if (error && error_code(error) == CODE_DATA_LOSS) {
        log_warning("the audit chain cannot go on, so another begins: %s", error->message);
        g_clear_pointer(&self.pen, pen_free);
        self.afresh = self.stale = true;
    } else if (error && !self.failing && error_code(error) != CODE_UNAVAILABLE &&
               fiber_check(NULL)) {
        log_warning("audit entries are waiting in the spool: %s", error->message);
        self.failing = true;
    } else if (!error && self.failing) {
        log_info("audit entries reach the store again");
        self.failing = false;
    }
}

/* True if all went well. Without a leader, the key at hand still serves. */
static bool do_round(void)
{
    g_autoptr(GError) error = NULL;

    if (self.stale && !open_chain(&error) && self.pen && error_code(error) != CODE_DATA_LOSS)
        g_clear_error(&error);
    bool shipped = !error && self.pen && ship_files(&error);
    if (has_unanchored() && (is_awaited() || now_ms() >= self.anchor_at_ms))
        anchor();
    note_outcome(error);
    if (!shipped && spool_newest()) {
        uint64_t from = MAX(self.synced, 1);

        self.synced = spool_newest();
        fiber_offload(sync_spool, &from, NULL);
    }
    return shipped;
}

static bool is_pressed(void)
{
    return is_awaited() || spool_has_closed();
}

/* Waits until that time, or if it may hurry, until it is pressed. */
static bool rest(int64_t until_ms, bool may_hurry)
{
    while (now_ms() < until_ms && !(may_hurry && is_pressed()) && fiber_check(NULL)) {
        g_auto(fiber_scope) limit = fiber_limit(until_ms - now_ms());

        waitq_wait(&self.stirred, NULL);
    }
    return fiber_check(NULL);
}

static bool await_work(void)
{
    while (!spool_newest() && !self.stale && !has_unanchored() && !is_awaited())
        if (!waitq_wait(&self.stirred, NULL))
            return false;
    return true;
}

static void keep_shipping(void *unused)
{
    int64_t began = 0;

    for (bool well = true;
         await_work() && rest(MAX(now_ms() + GATHER_MS, began + PACE_MS), well && self.ask);) {
        uint64_t asked = self.flushes_asked;

        began = now_ms();
        well = do_round();
        self.flushes_done = asked;
        waitq_wake(&self.round_ended);
    }
}

void shipper_start(const char *writer)
{
    self.writer = g_strdup(writer);
    self.synced = spool_newest();
    self.fiber = fiber_spawn(keep_shipping, NULL);
}

void shipper_wake(void)
{
    waitq_wake(&self.stirred);
}

void audit_link(audit_ask_fn ask)
{
    self.ask = ask;
    self.stale = true;
    shipper_wake();
}

void shipper_flush(void)
{
    g_auto(fiber_scope) limit = fiber_limit(FLUSH_MS);

    if (!self.ask || self.failing || (!spool_newest() && !has_unanchored()))
        return;
    uint64_t asked = ++self.flushes_asked;
    shipper_wake();
    while (self.flushes_done < asked && waitq_wait(&self.round_ended, NULL))
        continue;
}

void shipper_stop(void)
{
    fiber_stop(self.fiber);
    pen_free(self.pen);
    g_free(self.writer);
    memset(&self, 0, sizeof self);
}
