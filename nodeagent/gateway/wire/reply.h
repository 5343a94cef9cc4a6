/* The head of an HTTP/1 reply. */
#pragma once

#include <stddef.h>

#define REPLY_HEAD_MAX ((size_t)16 << 10)
#define REPLY_INCOMPLETE 0
#define REPLY_MALFORMED (-1)
#define SWITCHING_PROTOCOLS 101

/* With a status, it sets *head_size unless that is NULL. */
int reply_status(const void *data, size_t size, size_t *head_size);
