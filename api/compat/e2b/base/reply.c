#include "api/compat/e2b/base/reply.h"

#include <string.h>

#include "api/calls/peer.h"
#include "common/http/body.h"
#include "common/rpc/connect.h"

void e2b_answer(http_exchange *exchange, int status, const char *const *more, json_t *body)
{
    g_autofree char *text = json_dumps(body, JSON_COMPACT | JSON_SHORT_REALS);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    json_decref(body);
    /* A shared cache does not take X-API-Key for a credential. */
    g_strv_builder_add_many(builder, "cache-control", "no-store", NULL);
    if (more)
        g_strv_builder_addv(builder, (const char **)more);
    g_auto(GStrv) headers = g_strv_builder_end(builder);

    http_answer(exchange, status, "application/json", (const char *const *)headers, text,
                strlen(text));
}

json_t *e2b_error_json(int status, const char *message)
{
    g_autofree char *text = g_utf8_make_valid(message, -1);

    return json_pack("{si ss}", "code", status, "message", text);
}

void e2b_refuse(http_exchange *exchange, int status, const char *message)
{
    e2b_answer(exchange, status, NULL, e2b_error_json(status, message));
}

void e2b_answer_error(http_exchange *exchange, const GError *error)
{
    static const char *const soon[] = { "retry-after", "1", NULL };
    static const char *const never[] = { "should-retry", "false", NULL };

    error = http_cause(exchange, error);
    /* To the clients, 409 means that a sandbox is paused already. */
    int status = error_code(error) == CODE_ABORTED ? 500 : connect_http_status(error);

    e2b_answer(exchange, status, error_may_pass(error) ? soon : never,
               e2b_error_json(status, error->message));
}
