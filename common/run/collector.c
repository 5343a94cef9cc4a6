#include "common/run/collector.h"

struct output {
    GString *bytes;
    char *text;
    bool truncated;
};

struct collector {
    PbStarted *started;
    struct output out;
    struct output err;
    PbRunResponse response;
};

collector *collector_new(void)
{
    collector *self = g_new0(collector, 1);

    self->out.bytes = g_string_new(NULL);
    self->err.bytes = g_string_new(NULL);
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
    g_free(self);
}

static void output_add(struct output *output, const ProtobufCBinaryData *data)
{
    size_t room = COLLECTED_MAX - output->bytes->len;

    g_string_append_len(output->bytes, (const char *)data->data, (gssize)MIN(data->len, room));
    output->truncated |= data->len > room;
}

void collector_add(collector *self, const PbRunEvent *event)
{
    if (event->event_case == PB_RUN_EVENT_STARTED && !self->started) {
        self->started = pb_copy(event->started);
        self->response.sandbox = self->started->sandbox;
        self->response.created = self->started->created;
        self->response.isolation = self->started->isolation;
    } else if (event->event_case == PB_RUN_EVENT_OUTPUT) {
        output_add(event->output->fd == 1 ? &self->out : &self->err, &event->output->data);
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
