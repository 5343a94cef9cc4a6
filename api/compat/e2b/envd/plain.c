#include "api/compat/e2b/envd/plain.h"

#include <errno.h>

#include "api/compat/e2b/base/reply.h"
#include "common/http/body.h"
#include "common/rpc/connect.h"

#define HTTP_INSUFFICIENT_STORAGE 507

void envd_answer_error(const struct e2b_visit *visit, GError **err)
{
    if (visit->exchange->responded)
        return;
    if (envd_judge(visit, err)) {
        e2b_answer_gone(visit);
        return;
    }
    int status =
        envd_failed_with(*err, ENOSPC) ? HTTP_INSUFFICIENT_STORAGE : connect_http_status(*err);

    e2b_answer(visit->exchange, status, (const char *[]){ ENVD_ANY_ORIGIN, NULL },
               e2b_error_json(status, (*err)->message));
}

void envd_serve_files(const struct e2b_visit *visit, envd_files_fn *serve)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) query = http_query(visit->exchange, &error);

    if (!query || !serve(visit, g_hash_table_lookup(query, "username") ?: "",
                         g_hash_table_lookup(query, "path") ?: "", &error))
        envd_answer_error(visit, &error);
}
