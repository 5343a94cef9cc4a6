/* The header that carries a grant's secret. */
#pragma once

#include "common/base/error.h"

#define HTTPS_PORT 443
#define SECRET_SIZE_MAX 8192

#define AUTHORIZATION "Authorization"
#define VALUE_MARK "{value}"
#define BEARER_FORMAT "Bearer " VALUE_MARK

bool header_name_is_valid(const char *name);

/* It has no control character but the tab. */
bool header_value_is_valid(const char *value, size_t size);

/* Ignores case, and takes '_' for '-', as servers behind CGI do. */
bool header_name_is(const char *name, const char *other);

/* Whether the gateway drops a guest's header of that name, to write its own or none. */
bool header_is_gateways(const char *name);

/* A GrantTarget's format, filled in. */
char *header_format(const char *format, const char *secret);

/*
 * A guest's value with the secret for the placeholder. NULL unless the placeholder is all of the
 * value, all that follows its scheme, or a Basic user or password.
 */
char *header_substitute(const char *value, const char *placeholder, const char *secret);
