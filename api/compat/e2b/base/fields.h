/* Reading a request's JSON. A field that is absent or null leaves *out as it is. */
#pragma once

#include "common/http/exchange.h"
#include "common/json/json.h"

/* For a flag with three states. */
#define UNSAID (-1)

/* The object may be NULL. What these give is borrowed from it. */
bool field_flag(const json_t *object, const char *name, int *out, GError **err);
bool field_count(const json_t *object, const char *name, uint32_t *out, GError **err);
bool field_text(const json_t *object, const char *name, const char **out, GError **err);
bool field_object(const json_t *object, const char *name, json_t **out, GError **err);
bool field_array(const json_t *object, const char *name, json_t **out, GError **err);

/* An object whose values are text. */
bool field_map(const json_t *object, const char *name, json_t **out, GError **err);

/* Adds an array's texts. */
bool field_words(const json_t *object, const char *name, GPtrArray *out, GError **err);

/* Fails if the field asks for anything. `instead` says what to do. */
bool field_refuse(const json_t *object, const char *name, const char *instead, GError **err);

/* A request's body, which must be an object. Empty text is an empty one. */
json_t *fields_parse(GBytes *body, GError **err);

/* The same for all that a request sends within that size and time. */
json_t *fields_read(http_exchange *exchange, size_t most, int64_t ms, GError **err);
