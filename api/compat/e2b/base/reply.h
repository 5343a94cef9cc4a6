/* E2B's JSON replies. */
#pragma once

#include "common/http/exchange.h"
#include "common/json/json.h"

/* Takes the body. `more` is further headers, or NULL. */
void e2b_answer(http_exchange *exchange, int status, const char *const *more, json_t *body);

/* {"code": STATUS, "message": ...} */
json_t *e2b_error_json(int status, const char *message);
void e2b_refuse(http_exchange *exchange, int status, const char *message);

/* The same, with the status that stands for the error's code. */
void e2b_answer_error(http_exchange *exchange, const GError *error);
