#include "api/compat/e2b/base/sandbox.h"

#include <string.h>

#include "api/server/inner.h"

#define ID_PREFIX "sb-"
#define ID_DIGITS 20

const char *e2b_note(const PbLease *lease, const char *name)
{
    for (size_t i = 0; i < lease->n_notes; i++)
        if (g_str_equal(lease->notes[i]->key, name))
            return lease->notes[i]->value;
    return "";
}

json_t *e2b_metadata(const PbSandbox *sandbox)
{
    const char *note = e2b_note(sandbox->lease, NOTE_METADATA);
    g_autoptr(GBytes) text = g_bytes_new_static(note, strlen(note));
    g_autoptr(json_t) metadata = json_from_text(text, NULL);

    return json_is_object(metadata) ? g_steal_pointer(&metadata) : json_object();
}

char *e2b_id_parse(const char *text, size_t length)
{
    size_t skip = g_str_has_prefix(text, ID_PREFIX) ? strlen(ID_PREFIX) : 0;

    if (length != skip + ID_DIGITS || strspn(text + skip, "0123456789abcdefABCDEF") < ID_DIGITS)
        return NULL;
    g_autofree char *digits = g_ascii_strdown(text + skip, ID_DIGITS);

    return g_strconcat(ID_PREFIX, digits, NULL);
}

const char *e2b_id(const char *id)
{
    return id + strlen(ID_PREFIX);
}

bool e2b_fail_absent(const char *id, GError **err)
{
    g_clear_error(err);
    return fail(err, CODE_NOT_FOUND, "sandbox %.80s was not found; it may have timed out", id);
}

PbSandbox *e2b_find(const char *key_hash, const char *id, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    request.sandbox = (char *)id;
    g_autoptr(PbSandbox) sandbox = inner_call(key_hash, METHOD_GET_SANDBOX, &request, err);

    if (sandbox && sandbox->lease)
        return g_steal_pointer(&sandbox);
    if (sandbox || error_code(*err) == CODE_NOT_FOUND)
        e2b_fail_absent(e2b_id(id), err);
    return NULL;
}

PbSandbox *e2b_renew(const char *key_hash, const char *id, PbLease lease, const char *flag,
                     bool value, GError **err)
{
    PbUpdateSandboxRequest request = PB_INIT(UpdateSandboxRequest);
    PbLeaseNotesEntry note = PB_INIT(LeaseNotesEntry), *notes = &note;

    note.key = (char *)flag;
    note.value = value ? "yes" : "";
    lease.notes = &notes;
    lease.n_notes = flag != NULL;
    request.sandbox = (char *)id;
    request.lease = &lease;
    PbSandbox *sandbox = inner_call(key_hash, METHOD_UPDATE_SANDBOX, &request, err);

    if (error_code(*err) == CODE_NOT_FOUND || error_code(*err) == CODE_FAILED_PRECONDITION)
        e2b_fail_absent(e2b_id(id), err);
    return sandbox;
}

PbLease e2b_term(uint32_t seconds)
{
    PbLease lease = PB_INIT(Lease);

    lease.term_case = PB_LEASE_SECONDS;
    lease.seconds = seconds;
    return lease;
}

PbSandbox *e2b_wake(const char *key_hash, const char *id, uint32_t seconds, bool cold,
                    bool *resumed, GError **err)
{
    PbResumeSandboxRequest request = PB_INIT(ResumeSandboxRequest);
    PbLease term = e2b_term(seconds);

    term.extend_only = true;
    g_autoptr(PbSandbox) found = e2b_renew(key_hash, id, term, NULL, false, err);

    *resumed = found && found->lease->halted;
    if (!*resumed)
        return g_steal_pointer(&found);
    bool was_cold = *e2b_note(found->lease, NOTE_COLD);
    bool lapses_cold = *e2b_note(found->lease, NOTE_LAPSES_COLD);

    request.sandbox = (char *)id;
    request.disk_only = cold || was_cold;
    g_autoptr(PbSandbox) woken = inner_call(key_hash, METHOD_RESUME_SANDBOX, &request, err);

    if (!woken || was_cold == lapses_cold)
        return g_steal_pointer(&woken);
    return e2b_renew(key_hash, id, (PbLease)PB_INIT(Lease), NOTE_COLD, lapses_cold, err);
}
