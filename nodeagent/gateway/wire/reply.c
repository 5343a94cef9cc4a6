#include "nodeagent/gateway/wire/reply.h"

#include <llhttp.h>

static int on_head(llhttp_t *llhttp)
{
    return HPE_PAUSED;
}

int reply_status(const void *data, size_t size, size_t *head_size)
{
    static const llhttp_settings_t settings = { .on_headers_complete = on_head };
    llhttp_t llhttp;

    llhttp_init(&llhttp, HTTP_RESPONSE, &settings);
    enum llhttp_errno status = llhttp_execute(&llhttp, data, size);
    if (status == HPE_OK && size < REPLY_HEAD_MAX)
        return REPLY_INCOMPLETE;
    if (status != HPE_PAUSED || !llhttp.status_code)
        return REPLY_MALFORMED;
    if (head_size)
        *head_size = llhttp_get_error_pos(&llhttp) - (const char *)data;
    return llhttp.status_code;
}
