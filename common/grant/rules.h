/*
 * A grant's rules, each "allow|deny METHOD PATH". In a path, `*` stands for any text within one
 * segment, and `**` for any number of segments.
 */
#pragma once

#include "common/base/error.h"

/* As it is stored and shown. Fails with INVALID_ARGUMENT, and the reason. */
char *rule_canonical(const char *text, GError **err);

/*
 * NULL if the request is allowed, and otherwise the reason, as static text. The rules are
 * canonical, and the path is as it was sent, less its query.
 */
const char *rules_judge(char *const *rules, size_t count, const char *method, const char *path);
