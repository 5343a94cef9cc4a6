/* The code interpreter's routes. */
#include "api/compat/e2b/base/reply.h"
#include "api/compat/e2b/envd/execute.h"
#include "api/compat/e2b/envd/paths.h"
#include "api/compat/e2b/envd/routes.h"
#include "common/base/marks.h"
#include "common/http/body.h"

#define BODY_MS 120000

/* `id` is the path's; `body` is an object. One that succeeds has answered. */
typedef bool route_fn(const struct e2b_visit *visit, const char *id, const json_t *body,
                      GError **err);

static json_t *describe(const PbCodeContext *context)
{
    g_autofree char *cwd = g_canonicalize_filename(context->workdir, "/");

    return json_pack("{ss ss ss}", "id", context->id, "language", context->language, "cwd", cwd);
}

/* Takes the request. */
static bool answer_context(const struct e2b_visit *visit, enum method_id method, json_t *request,
                           GError **err)
{
    g_autoptr(PbCodeContext) context = envd_ask(visit, method, request, err);

    if (context)
        e2b_answer(visit->exchange, 200, NULL, describe(context));
    return context != NULL;
}

static bool create(const struct e2b_visit *visit, const char *id, const json_t *body, GError **err)
{
    const char *cwd = envd_text(body, "cwd", err);
    g_autofree char *workdir = cwd ? envd_path(visit, "", cwd, err) : NULL;

    return workdir &&
           answer_context(visit, METHOD_CREATE_CONTEXT,
                          json_pack("{sO* ss}", "language", json_object_get(body, "language"),
                                    "workdir", workdir),
                          err);
}

static bool list(const struct e2b_visit *visit, const char *id, const json_t *body, GError **err)
{
    g_autoptr(PbListContextsResponse) reply =
        envd_ask(visit, METHOD_LIST_CONTEXTS, json_object(), err);

    if (!reply)
        return false;
    json_t *contexts = json_array();

    for (size_t i = 0; i < reply->n_contexts; i++)
        json_array_append_new(contexts, describe(reply->contexts[i]));
    e2b_answer(visit->exchange, 200, NULL, contexts);
    return true;
}

static bool restart(const struct e2b_visit *visit, const char *id, const json_t *body, GError **err)
{
    return answer_context(visit, METHOD_RESTART_CONTEXT, json_pack("{ss}", "context", id), err);
}

static bool delete (const struct e2b_visit *visit, const char *id, const json_t *body, GError **err)
{
    return answer_context(visit, METHOD_DELETE_CONTEXT, json_pack("{ss}", "context", id), err);
}

static bool execute(const struct e2b_visit *visit, const char *id, const json_t *body, GError **err)
{
    return envd_execute(visit, body, err);
}

/* Sets *id if the path has one. NULL if there is no such route. */
static route_fn *find_route(const http_exchange *http, char **id)
{
    static const struct {
        const char *shape;
        route_fn *serve;
    } routes[] = {
        { "POST /execute", execute },      { "POST /contexts", create },
        { "GET /contexts", list },         { "POST /contexts/ID/restart", restart },
        { "DELETE /contexts/ID", delete },
    };
    const char *target = http_header(http, ":path") ?: "";
    g_autofree char *path = g_strndup(target, strcspn(target, "?"));
    g_auto(GStrv) steps = g_strsplit(path, "/", 4);

    if (g_strv_length(steps) > 2 && *steps[2]) {
        *id = steps[2];
        steps[2] = g_strdup("ID");
    }
    g_autofree char *general = g_strjoinv("/", steps);
    g_autofree char *shape = g_strjoin(" ", http_header(http, ":method"), general, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(shape, routes[i].shape))
            return routes[i].serve;
    return NULL;
}

bool envd_serve_interpreter(const struct e2b_visit *visit)
{
    g_autofree char *id = NULL;
    route_fn *serve = find_route(visit->exchange, &id);
    g_autoptr(GError) error = NULL;

    if (!serve)
        return false;
    g_autoptr(json_t) body = fields_read(visit->exchange, MESSAGE_MAX, BODY_MS, &error);

    if (body && serve(visit, id, body, &error))
        return true;
    /* The JavaScript client shows the message of a 404, and only the number of the rest. */
    if (g_str_has_prefix(error->message, BAD_LANGUAGE) ||
        error_code(error) == CODE_FAILED_PRECONDITION || error_code(error) == CODE_UNIMPLEMENTED)
        error->code = CODE_NOT_FOUND;
    envd_answer_error(visit, &error);
    return true;
}
