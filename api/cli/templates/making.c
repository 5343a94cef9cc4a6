#include "api/cli/templates/making.h"

#include <sys/stat.h>
#include <unistd.h>

#include "api/cli/base/stdio.h"
#include "api/cli/logins/keeper.h"
#include "common/templates/hint.h"
#include "common/templates/names.h"

#define PART_BYTES ((size_t)256 << 10)

static PbTemplate *await_template(stream *call, const char *label, GError **err)
{
    for (;;) {
        g_autoptr(PbTemplateEvent) event = stream_expect(call, PB_TYPE(TemplateEvent), err);

        if (!event)
            return NULL;
        if (event->event_case == PB_TEMPLATE_EVENT_TEMPLATE)
            return pb_copy(event->template_);
        if (event->event_case == PB_TEMPLATE_EVENT_PROGRESS)
            say("template %s: %s", label, event->progress);
    }
}

PbTemplate *making_call(client *api, enum method_id method, const void *request, const char *label,
                        GError **err)
{
    g_autoptr(stream) call = client_ask(api, method, request, err);

    return call ? await_template(call, label, err) : NULL;
}

static bool read_part(int fd, ProtobufCBinaryData *part, GError **err)
{
    part->len = PART_BYTES;
    if (fd == STDIN_FILENO)
        return stdio_read(part->data, &part->len, err);
    ssize_t count = read(fd, part->data, part->len);

    part->len = count;
    return count >= 0 || fail_errno(err, "read the archive");
}

static bool send_archive(stream *call, int fd, GError **err)
{
    g_autofree uint8_t *buffer = g_malloc(PART_BYTES);
    PbUploadTemplateInput input = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(UploadTemplateInput)),
                                    PB_UPLOAD_TEMPLATE_INPUT_DATA, .data.data = buffer };
    struct stat info = { 0 };
    size_t sent = 0;

    fstat(fd, &info);
    while (read_part(fd, &input.data, err)) {
        if (!input.data.len || !stream_send_pb(call, &input, NULL)) {
            say_progress_end();
            stream_end(call, NULL);
            return true;
        }
        if ((sent + input.data.len) >> 20 != sent >> 20 && info.st_size >> 20)
            say_progress((sent >> 20) + 1, info.st_size >> 20, "MiB sent");
        sent += input.data.len;
    }
    return false;
}

PbTemplate *making_upload(client *api, PbImportTemplateRequest *start, int fd, GError **err)
{
    g_autoptr(stream) call = client_open(api, METHOD_UPLOAD_TEMPLATE, err);
    PbUploadTemplateInput input = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(UploadTemplateInput)),
                                    PB_UPLOAD_TEMPLATE_INPUT_START, .start = start };

    if (!call)
        return NULL;
    stream_send_pb(call, &input, NULL);
    /* Nothing is read for a name that is refused. */
    g_autoptr(PbTemplateEvent) accepted = stream_expect(call, PB_TYPE(TemplateEvent), err);
    return accepted && send_archive(call, fd, err) ? await_template(call, start->name, err) : NULL;
}

static PbSandbox *create_built(client *api, const PbCreateSandboxRequest *request, GError **err)
{
    g_autoptr(GError) error = NULL;
    PbSandbox *reply = client_call(api, METHOD_CREATE_SANDBOX, request, &error);
    g_autofree char *name = error_names_unbuilt(error);
    PbBuildTemplateRequest build = PB_INIT(BuildTemplateRequest);

    if (!(build.name = name)) {
        if (error)
            fail_with(err, error);
        return reply;
    }
    g_autoptr(PbTemplate) made = making_call(api, METHOD_BUILD_TEMPLATE, &build, name, err);
    return made ? client_call(api, METHOD_CREATE_SANDBOX, request, err) : NULL;
}

PbSandbox *making_create(client *api, const PbCreateSandboxRequest *request, GError **err)
{
    PbCreateSandboxRequest at_once = *request;

    at_once.fail_if_unbuilt = true;
    PbSandbox *made = create_built(api, &at_once, err);
    if (made)
        logins_keep(made->settings);
    return made;
}

void making_say_once(const char *progress)
{
    static GHashTable *said;

    if (!said)
        said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_add(said, g_strdup(progress)))
        say("%s", progress);
}

void making_explain(const PbCreateSandboxRequest *request, const PbSandbox *sandbox,
                    PbIsolation *isolation)
{
    struct hint hint = { 0 };

    hint_from_files(&hint, request->manifests, request->n_manifests);
    /* Nothing else would have kept `auto` from its choice. */
    bool has_default =
        !g_str_equal(sandbox->settings->template_, hint.template ?: DEFAULT_TEMPLATE);

    hint_explain(&hint, &(struct hint_outcome){ request->settings, sandbox, true, has_default },
                 isolation);
}
