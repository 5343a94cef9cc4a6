#include "common/audit/audit.h"

#include "common/audit/chain.h"
#include "common/audit/gate.h"
#include "common/audit/shipper.h"
#include "common/audit/spool.h"
#include "common/loop/fiber.h"

#define SPOOL_MAX ((uint64_t)256 << 20)
#define WORD_MAX 128
#define TEXT_MAX 8192

static bool started;
static void (*complete)(struct audit_note *note);

/* What is UTF-8 and short enough is only lent; the rest is mended, and kept in `made`. */
static char *tidy(const char *text, size_t most, GSList **made)
{
    size_t size = text ? strlen(text) : 0;

    if (!size)
        return (char *)protobuf_c_empty_string;
    if (size <= most && g_utf8_validate_len(text, size, NULL))
        return (char *)text;
    g_autofree char *valid = g_utf8_make_valid(text, (ssize_t)MIN(size, most));
    *made = g_slist_prepend(*made, size > most
                                       ? g_strdup_printf("%s[%zu more bytes]", valid, size - most)
                                       : g_steal_pointer(&valid));
    return (*made)->data;
}

/* A kind of method that has no type of its own is not to go unrecorded. */
static PbAuditType type_named(const char *word)
{
    const ProtobufCEnumDescriptor *types = PB_TYPE(AuditType);

    for (unsigned i = 1; word && i < types->n_values; i++)
        if (g_ascii_strcasecmp(types->values[i].name + strlen("AUDIT_TYPE_"), word) == 0)
            return types->values[i].value;
    return PB_AUDIT_TYPE_COMMAND;
}

void audit_record(const struct audit_note *note)
{
    struct audit_note known = *note;
    PbAuditRecord record = PB_INIT(AuditRecord);
    GSList *made = NULL;

    if (!started)
        return;
    if (complete && known.sandbox)
        complete(&known);
    record.type = type_named(known.type);
    record.tenant = tidy(known.tenant, WORD_MAX, &made);
    record.tenant_created_us = known.tenant_created_us;
    record.sandbox_id = tidy(known.sandbox, WORD_MAX, &made);
    record.sandbox_name = tidy(known.name, WORD_MAX, &made);
    record.actor = tidy(known.actor, WORD_MAX, &made);
    record.action = tidy(known.action, WORD_MAX, &made);
    record.target = tidy(known.target, TEXT_MAX, &made);
    record.outcome = tidy(known.outcome, WORD_MAX, &made);
    record.detail = tidy(known.detail, TEXT_MAX, &made);
    record.request_id = tidy(fiber_request_id(), WORD_MAX, &made);
    if (gate_admits(&record))
        spool_add(&record);
    if (known.untold)
        gate_count_untold(&record, known.untold);
    g_slist_free_full(made, g_free);
}

bool audit_start(const struct audit_config *config, GError **err)
{
    g_autofree char *writer = writer_name(config->identity->name);
    /* What is left over from another cluster must not be shipped to this one. */
    g_autofree char *authority =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, config->identity->ca, -1);
    g_autofree char *name = g_strdup_printf("%s.%.8s", writer, authority);

    if (!spool_open(config->spool, name, config->user, shipper_wake, err))
        return fail_within(err, "audit_spool must be a folder that this program can write: ");
    gate_start(config->spool_max ?: SPOOL_MAX);
    shipper_start(writer);
    complete = config->complete;
    started = true;
    return true;
}

void audit_flush(void)
{
    if (started)
        shipper_flush();
}

void audit_stop(void)
{
    if (!started)
        return;
    started = false;
    gate_stop();
    shipper_flush();
    shipper_stop();
    spool_close();
}
