#include "nodeagent/processes/detached.h"

#include "common/base/command.h"
#include "nodeagent/processes/journal.h"
#include "nodeagent/processes/listener.h"
#include "nodeagent/processes/overseer.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/visit.h"
#include "nodeagent/storage/ledger.h"
#include "nodeagent/volumes/save.h"

/* Each holds one of the channel's calls, and must leave room for others. */
#define DETACHED_MAX (CHANNEL_CALLS_MAX / 2)
/* How far a terminal's output may run ahead of its viewer, and so how soon Ctrl-C shows. */
#define TERMINAL_LEAD ((uint64_t)128 << 10)
#define RECHECK_MS 1000
#define DESERTED_MS 60000
#define SPAWN_MS 60000
#define FAREWELL_MS 10000

struct tending {
    process *process;
    sandbox *target;
    stream *collect;
    bool ends_sandbox;
    unsigned pauses; /* of its sandbox, as it began */
};

/* By id, since a sandbox that is placed here again is another object. */
static GHashTable *tended;
static struct waitq untended;

static int count_tended(const sandbox *target, int change)
{
    tended = tended ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(tended, target->placement->id)) + change;

    if (count)
        g_hash_table_insert(tended, g_strdup(target->placement->id), GINT_TO_POINTER(count));
    else if (g_hash_table_remove(tended, target->placement->id))
        waitq_wake(&untended);
    return count;
}

static bool send_receipt(const struct tending *self, bool final, GError **err)
{
    PbReceipt receipt = PB_INIT(Receipt);

    receipt.process = process_id_in_guest(self->process);
    receipt.offset = self->process->saved_to;
    receipt.final = final;
    return stream_send_pb(self->collect, &receipt, err);
}

static void keep_sending_receipts(void *arg)
{
    const struct tending *self = arg;

    for (;;) {
        uint64_t sent = self->process->saved_to;

        if (!send_receipt(self, false, NULL))
            return;
        while (self->process->saved_to == sent)
            if (!waitq_wait(&self->process->changed, NULL))
                return;
    }
}

static bool is_ahead_of_viewer(const process *of)
{
    if (of->listener)
        return listener_is_behind(of->listener);
    return of->info->terminal && of->followers && !of->cancelled &&
           of->info->output_bytes > of->followed_to + TERMINAL_LEAD;
}

static void await_viewer(const struct tending *self)
{
    process *of = self->process;

    while (!self->collect->failure && is_ahead_of_viewer(of)) {
        g_auto(fiber_scope) limit = fiber_limit(RECHECK_MS);

        waitq_wait(&of->changed, NULL);
    }
}

/* An ephemeral sandbox has no idle timer, and a shell never ends by itself. */
static void end_if_deserted(void *arg)
{
    const struct tending *self = arg;

    for (int64_t seen_ms = now_ms(); now_ms() - seen_ms < DESERTED_MS;) {
        if (!fiber_sleep(RECHECK_MS, NULL))
            return;
        if (self->process->followers)
            seen_ms = now_ms();
    }
    sandbox_finish(self->target, NULL);
}

static bool collect_output(struct tending *self, overseer *watch, PbEnded *ended, GError **err)
{
    g_autoptr(fiber) receipts = fiber_spawn(keep_sending_receipts, self);
    process *of = self->process;
    g_autoptr(fiber) desertion =
        self->ends_sandbox && of->info->terminal ? fiber_spawn(end_if_deserted, self) : NULL;

    for (;;) {
        g_autoptr(GBytes) packed = NULL;
        g_autoptr(PbCollected) event = overseer_receive(watch, PB_TYPE(Collected), &packed, err);

        if (!event)
            return false;
        if (event->event_case == PB_COLLECTED_ENDED)
            return event_take_end(event->ended, ended, err);
        /* A copy's log begins with whatever its source had not yet had a receipt for. */
        if (event->event_case == PB_COLLECTED_CHUNK && *of->record->id_in_guest &&
            !of->info->output_bytes) {
            of->info->output_bytes = MIN(event->chunk->offset, INT64_MAX / 2);
            /* Even if the chunk is empty: a pause waits until the ledger has come this far. */
            journal_note(of);
        }
        if (event->event_case != PB_COLLECTED_CHUNK || event->chunk->fd < 1 ||
            event->chunk->fd > 2 || event->chunk->offset != of->info->output_bytes)
            return fail_malformed(err);
        listener_tell(of, event->chunk);
        if (!journal_append(of, event->chunk->fd, &event->chunk->data, err))
            return false;
        self->target->used_ms = now_ms();
        await_viewer(self);
    }
}

/* Until the ledger has the end, the guest must be able to tell it again. */
static void let_guest_forget(struct tending *self)
{
    while (!self->process->closed)
        waitq_wait(&self->process->changed, NULL);
    g_auto(fiber_scope) limit = fiber_limit(FAREWELL_MS);
    g_autoptr(GBytes) extra = NULL;

    if (send_receipt(self, true, NULL))
        stream_recv(self->collect, &extra, NULL);
}

static void tend(void *arg)
{
    g_autofree struct tending *self = arg;
    g_autoptr(process) running = self->process;
    g_autoptr(sandbox) target = self->target;
    g_autoptr(stream) collect = self->collect;
    /* A shell that waits at its prompt for nobody is idle. */
    g_auto(visit) during = running->info->terminal ? (visit){ 0 } : visit_begin(target);
    PbEnded ended = PB_INIT(Ended);
    overseer watch;

    overseer_start(&watch, running, collect);
    bool ok = collect_output(self, &watch, &ended, NULL);
    overseer_stop(&watch);
    if (!ok)
        command_end_for(watch.cut_off ?: PB_END_REASON_LOST, &ended);
    if (!ok && !watch.cut_off && target->pauses != self->pauses)
        process_interrupt(running);
    else
        process_end(running, &ended);
    count_tended(target, -1);
    target->detached--;
    if (self->ends_sandbox)
        sandbox_finish(target, NULL);
    else if (ok)
        let_guest_forget(self);
}

static void start_tending(process *running, stream *collect, bool ends_sandbox)
{
    struct tending tending = { process_ref(running), sandbox_ref(running->target), collect,
                               ends_sandbox, running->target->pauses };

    count_tended(running->target, 1);
    fiber_go(tend, g_memdup2(&tending, sizeof tending));
}

static bool ask_to_spawn(sandbox *target, const PbOpening *launch, process *starting, GError **err)
{
    if (!target->vm)
        return fail(err, CODE_UNAVAILABLE, "the guest stopped");
    g_autoptr(PbSpawned) reply = channel_call(vm_channel(target->vm), METHOD_SPAWN, launch, err);

    if (!reply)
        return false;
    starting->info->pid = reply->pid;
    journal_note(starting);
    return true;
}

/* The record comes first: after a crash, a command without one would run on unseen. */
static stream *spawn(struct run *run, const PbOpening *launch, process *starting, GError **err)
{
    /* Once the guest has been asked, a caller who hangs up must not leave it untended. */
    g_auto(fiber_scope) patient = fiber_shield(SPAWN_MS);

    if (!journal_sync(err))
        return NULL;
    if (!starting->saved) {
        fail(err, CODE_RESOURCE_EXHAUSTED,
             "the node cannot record the command; ask an operator to check its disk");
        return NULL;
    }
    g_autoptr(stream) collect = visit_open(run->target, METHOD_COLLECT, err);

    return collect && ask_to_spawn(run->target, launch, starting, err) ? g_steal_pointer(&collect)
                                                                       : NULL;
}

bool process_detach(struct run *run, const PbOpening *launch, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (run->target->detached >= DETACHED_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "the sandbox already runs %d detached commands; wait for one, or cancel it",
                    DETACHED_MAX);
    if (!fiber_check(err))
        return false;
    g_autoptr(process) starting = process_begin(run->process, run->target, run->opening);

    run->target->detached++;
    starting->starting = true;
    stream *collect = spawn(run, launch, starting, &error);
    starting->starting = false;
    waitq_wake(&starting->changed);
    if (!collect) {
        run->target->detached--;
        process_fail(starting, error);
        return visit_explain(run->target, error, "while the command started", err);
    }
    start_tending(starting, collect, run->ends_sandbox);
    run->ends_sandbox = false;
    return !run->request->follow || listener_relay(run, starting, err);
}

static void take_up(PbProcessRecord *record, sandbox *target, int64_t paused_ms)
{
    record->paused_ms += paused_ms;
    g_autoptr(process) found = process_adopt(pb_copy(record), target);
    /* The guest has killed an attached command, whose call has ended. */
    stream *collect = found->info->detached && target && target->vm
                          ? channel_open(vm_channel(target->vm), METHOD_COLLECT, NULL)
                          : NULL;

    if (!collect) {
        process_end_for(found, PB_END_REASON_LOST);
        return;
    }
    if (paused_ms)
        journal_note(found);
    target->detached++;
    start_tending(found, collect, false);
}

bool processes_recover(GError **err)
{
    g_autoptr(GPtrArray) records = ledger_list_running(err);

    for (unsigned i = 0; records && i < records->len; i++) {
        PbProcessRecord *record = records->pdata[i];
        sandbox *target = sandbox_find(record->process->sandbox_id);

        if (!target || !target->pause || !record->process->detached)
            take_up(record, target, 0);
    }
    return records != NULL;
}

/* Those of its last guest may still be on their way to the ledger. */
static bool await_untended(const sandbox *target, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(SPAWN_MS);

    while (count_tended(target, 0))
        if (!waitq_wait(&untended, err))
            return false;
    return journal_sync(err);
}

bool processes_take_up(sandbox *target, int64_t paused_ms, GError **err)
{
    g_autoptr(GPtrArray) records =
        await_untended(target, err) ? ledger_list(target->placement->id, err) : NULL;

    for (unsigned i = 0; records && i < records->len; i++) {
        PbProcessRecord *record = records->pdata[i];

        if (!record->process->ended_at && !process_find(record->process->id))
            take_up(record, target, paused_ms);
    }
    return records != NULL;
}
