#include "common/run/collector.h"

#include "common/run/request.h"

struct output {
    GString *bytes;
    char *text;
    bool truncated;
};

struct collector {
    PbStarted *started;
    struct output out;
    struct output err;
    GPtrArray *files;
    size_t files_size;
    PbRunResponse response;
};

collector *collector_new(void)
{
    collector *self = g_new0(collector, 1);

    self->out.bytes = g_string_new(NULL);
    self->err.bytes = g_string_new(NULL);
    self->files = g_ptr_array_new_with_free_func(pb_free);
    self->response = (PbRunResponse)PB_INIT(RunResponse);
    return self;
}

static void output_clear(struct output *output)
{
    g_string_free(output->bytes, TRUE);
    g_free(output->text);
}

void collector_free(collector *self)
{
    pb_free(self->started);
    output_clear(&self->out);
    output_clear(&self->err);
    g_ptr_array_unref(self->files);
    g_free(self);
}

static void output_add(struct output *output, const ProtobufCBinaryData *data)
{
    size_t room = COLLECTED_MAX - output->bytes->len;

    g_string_append_len(output->bytes, (const char *)data->data, (gssize)MIN(data->len, room));
    output->truncated |= data->len > room;
}

static PbFileContent *left_out(const PbFileContent *file)
{
    g_autofree char *path =
        g_utf8_substring(file->path, 0, MIN(g_utf8_strlen(file->path, -1), 256));
    PbFileContent bare = PB_INIT(FileContent);

    bare.path = path;
    bare.size = file->size;
    bare.error = "there is no room for it in this reply; read it by itself";
    return pb_copy(&bare);
}

static void files_add(collector *self, const PbFileContent *file)
{
    size_t size = protobuf_c_message_get_packed_size(&file->base);
    /* Output that is not text can take four times its size. */
    size_t taken = 4 * (self->out.bytes->len + self->err.bytes->len) + COLLECTED_MAX;
    bool fits = self->files_size + size <= MIN(READ_MAX + PATH_MAX, MESSAGE_MAX - taken);

    if (self->files->len == RUN_FILES_MAX)
        return;
    g_ptr_array_add(self->files, fits ? pb_copy(file) : left_out(file));
    self->files_size += fits ? size : 0;
    self->response.files = (PbFileContent **)self->files->pdata;
    self->response.n_files = self->files->len;
}

void collector_add(collector *self, const PbRunEvent *event)
{
    if (event->event_case == PB_RUN_EVENT_STARTED && !self->started) {
        self->started = pb_copy(event->started);
        self->response.sandbox = self->started->sandbox;
        self->response.process = self->started->process;
        self->response.created = self->started->created;
        self->response.isolation = self->started->isolation;
    } else if (event->event_case == PB_RUN_EVENT_OUTPUT) {
        output_add(event->output->fd == 1 ? &self->out : &self->err, &event->output->data);
    } else if (event->event_case == PB_RUN_EVENT_FILE) {
        files_add(self, event->file);
    } else if (event->event_case == PB_RUN_EVENT_ENDED) {
        self->response.exit_code = event->ended->exit_code;
        self->response.reason = event->ended->reason;
        self->response.duration_ms = event->ended->duration_ms;
    }
}

/* Returns the text, and sets `exact` if the text differs from the bytes. */
static char *output_finish(struct output *output, ProtobufCBinaryData *exact)
{
    const GString *bytes = output->bytes;

    if (g_utf8_validate_len(bytes->str, bytes->len, NULL))
        return bytes->str;
    *exact = (ProtobufCBinaryData){ bytes->len, (uint8_t *)bytes->str };
    return output->text = g_utf8_make_valid(bytes->str, (gssize)bytes->len);
}

const PbRunResponse *collector_response(collector *self)
{
    PbRunResponse *response = &self->response;

    response->stdout = output_finish(&self->out, &response->stdout_bytes);
    response->stderr = output_finish(&self->err, &response->stderr_bytes);
    response->stdout_truncated = self->out.truncated;
    response->stderr_truncated = self->err.truncated;
    return response;
}
