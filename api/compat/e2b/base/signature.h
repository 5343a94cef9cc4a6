/* Signed URLs of files. One may not say which sandbox it is for, so tokens are tried against it. */
#pragma once

#include "common/http/exchange.h"

/* These are tried first, without the scheduler. */
void e2b_expect_signatures(const char *sandbox, const char *key_hash, const char *token);

/* Gives the hash of the key whose token signed the request. Sets *sandbox if that is NULL. */
char *e2b_find_signer(const http_exchange *exchange, char **sandbox, GError **err);
