#include "nodeagent/processes/process.h"

#include "common/audit/audit.h"
#include "common/base/command.h"
#include "common/daemon/metrics.h"
#include "nodeagent/processes/dismiss.h"
#include "nodeagent/processes/journal.h"

#define COMMAND_SHOWN_MAX 1024
#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_"

static struct metric running = { METRIC_GAUGE, "paddock_node_processes",
                                 "Commands that are running." };
static struct metric ends = {
    METRIC_COUNTER, "paddock_node_processes_ended_total", "Commands that ended.", { "reason" }
};

static GHashTable *table(void)
{
    static GHashTable *by_id;

    if (!by_id)
        by_id = g_hash_table_new(g_str_hash, g_str_equal);
    return by_id;
}

static void clear_process(void *arg)
{
    process *self = arg;

    g_queue_clear_full(&self->unsaved, pb_free);
    g_clear_error(&self->interruption);
    pb_free(self->record);
}

process *process_ref(process *self)
{
    return g_rc_box_acquire(self);
}

void process_unref(process *self)
{
    g_rc_box_release_full(self, clear_process);
}

process *process_find(const char *id)
{
    return g_hash_table_lookup(table(), id);
}

static int by_start(const void *a, const void *b)
{
    const PbTimestamp *one = ((const process *)a)->info->started_at;
    const PbTimestamp *other = ((const process *)b)->info->started_at;

    return one->seconds == other->seconds  ? one->nanos - other->nanos
           : one->seconds < other->seconds ? -1
                                           : 1;
}

GList *processes_open_in(const char *sandbox_id, bool unsaved)
{
    GList *found = NULL;
    GHashTableIter each;

    g_hash_table_iter_init(&each, table());
    for (process *one; g_hash_table_iter_next(&each, NULL, (void **)&one);)
        if ((!unsaved || !one->saved) && g_str_equal(one->info->sandbox_id, sandbox_id))
            found = g_list_prepend(found, one);
    return g_list_sort(found, by_start);
}

void process_close(process *self)
{
    self->closed = true;
    g_hash_table_remove(table(), self->info->id);
    process_unref(self);
}

static char *as_typed(const PbRunRequest *request)
{
    g_autoptr(GString) line =
        g_string_new_len(request->cmd, (gssize)strnlen(request->cmd, COMMAND_SHOWN_MAX + 1));

    for (size_t i = 0; i < request->n_argv && line->len <= COMMAND_SHOWN_MAX; i++) {
        const char *word = request->argv[i];
        bool plain = *word && !word[strspn(word, PLAIN_CHARACTERS)];
        g_autofree char *quoted = plain ? NULL : g_shell_quote(word);

        g_string_append_printf(line, "%s%s", i ? " " : "", quoted ?: word);
    }
    if (line->len > COMMAND_SHOWN_MAX) {
        const char *cut = g_utf8_find_prev_char(line->str, line->str + COMMAND_SHOWN_MAX - 2);

        g_string_append(g_string_truncate(line, cut - line->str), "...");
    }
    return g_string_free(g_steal_pointer(&line), FALSE);
}

static PbTimestamp time_now(void)
{
    PbTimestamp time = PB_INIT(Timestamp);
    int64_t us = g_get_real_time();

    time.seconds = us / G_USEC_PER_SEC;
    time.nanos = (int32_t)(us % G_USEC_PER_SEC) * 1000;
    return time;
}

int64_t process_age_ms(const process *self)
{
    const PbTimestamp *start = self->info->started_at;

    return MAX(g_get_real_time() / 1000 - start->seconds * 1000 - start->nanos / 1000000 -
                   self->record->paused_ms,
               0);
}

process *process_adopt(PbProcessRecord *record, sandbox *target)
{
    process *self = g_rc_box_new0(process);

    self->record = record;
    self->info = record->process;
    self->target = target ? sandbox_ref(target) : NULL;
    self->saved_to = self->info->output_bytes;
    self->saved = true;
    g_hash_table_insert(table(), self->info->id, process_ref(self));
    metric_add(&running, 1);
    return self;
}

process *process_begin(const char *id, sandbox *target, const PbOpening *opening)
{
    const PbRunRequest *request = opening->start;
    g_autofree char *command = as_typed(request);
    PbTimestamp now = time_now();
    PbProcess info = PB_INIT(Process);
    PbProcessRecord record = PB_INIT(ProcessRecord);

    info.id = (char *)id;
    info.sandbox_id = target->placement->id;
    info.sandbox_name = target->placement->name;
    info.command = command;
    info.language = request->language;
    info.user = request->user;
    info.tag = request->tag;
    info.detached = request->detach;
    info.terminal = request->terminal != NULL;
    info.timeout_seconds = request->timeout_seconds;
    info.state = PB_PROCESS_STATE_RUNNING;
    info.started_at = &now;
    record.process = &info;
    record.tenant = target->placement->tenant;
    record.owner = opening->owner;
    record.sandbox_created_us = opening->sandbox_created_us;
    record.key_id = opening->key_id;

    process *self = process_adopt(pb_copy(&record), target);
    self->saved = false;
    journal_note(self);
    return self;
}

void process_mark_ended(PbProcess *info, const PbEnded *ended)
{
    PbTimestamp now = time_now();

    info->state = PB_PROCESS_STATE_ENDED;
    info->ended_at = pb_copy(&now);
    info->why_case = PB_PROCESS_REASON;
    info->reason = ended->reason;
    info->status_case = PB_PROCESS_EXIT_CODE;
    info->exit_code = ended->exit_code;
}

void process_end(process *self, const PbEnded *ended)
{
    g_autofree char *reason = pb_enum_word(PB_TYPE(EndReason), ended->reason);
    g_autofree char *detail =
        g_strdup_printf("process=%s reason=%s exit_code=%d duration_ms=%" G_GINT64_FORMAT,
                        self->info->id, reason, ended->exit_code, process_age_ms(self));

    process_mark_ended(self->info, ended);
    if (*self->info->tag)
        companions_review(self->target);
    g_clear_pointer(&self->target, sandbox_unref);
    metric_add(&running, -1);
    metric_add(&ends, 1, reason);
    audit_record(&(struct audit_note){ "command", self->record->tenant, self->info->sandbox_id,
                                       self->record->key_id, "ended", self->info->command, "ok",
                                       detail });
    journal_note(self);
    waitq_wake(&self->changed);
}

void process_interrupt(process *self)
{
    g_autoptr(sandbox) target = g_steal_pointer(&self->target);

    if (target->moving)
        fail(&self->interruption, CODE_UNAVAILABLE,
             "the sandbox %s is moving to another node with its processes; attach again",
             target->placement->id);
    else
        fail(&self->interruption, CODE_ABORTED,
             "the sandbox %s was paused with its processes; attach again to wake it",
             target->placement->id);
    journal_sync(NULL);
    while (self->queued || self->saved_to < self->info->output_bytes)
        waitq_wait(&self->changed, NULL);
    metric_add(&running, -1);
    waitq_wake(&self->changed);
    process_close(self);
}

bool process_check_present(const process *self, bool ok, GError **err)
{
    if (!self || !self->interruption)
        return ok;
    g_clear_error(err);
    return fail_with(err, self->interruption);
}

char *process_id_in_guest(const process *self)
{
    return *self->record->id_in_guest ? self->record->id_in_guest : self->info->id;
}

void process_end_for(process *self, PbEndReason reason)
{
    PbEnded ended = PB_INIT(Ended);

    command_end_for(reason, &ended);
    process_end(self, &ended);
}

void process_fail(process *self, const GError *cause)
{
    PbEnded refused = PB_INIT(Ended);

    refused.reason = PB_END_REASON_EXIT;
    refused.exit_code = EXIT_PADDOCK;
    /* Its caller hung up, or ran out of time. */
    if (!fiber_check(NULL))
        process_end_for(self, PB_END_REASON_CANCELLED);
    else if (error_code(cause) == CODE_INVALID_ARGUMENT ||
             error_code(cause) == CODE_RESOURCE_EXHAUSTED)
        process_end(self, &refused);
    else
        process_end_for(self, PB_END_REASON_LOST);
}
