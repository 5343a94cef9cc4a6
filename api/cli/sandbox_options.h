/* The options that several commands share: which sandbox, and what it is made with. */
#pragma once

#include "api/cli/command.h"
#include "common/base/method.h"

/* --name and --explain. */
extern const GOptionEntry name_options[];
extern const GOptionEntry explain_options[];

/* --template, --cpus, --memory and --disk. */
extern const GOptionEntry settings_options[];

/* Sets *target to --name or the operand; to NULL if there is neither. */
bool read_target(const struct invocation *call, char **target, GError **err);

/* The same, for a command that needs one. */
char *require_target(const struct invocation *call, GError **err);

bool explain_asked(void);

/* What it fills in points into the options. */
bool read_settings(PbSettings *settings, GError **err);

/* Map entries of the given type, from NAME=VALUE or NAME words. words may be NULL. */
GPtrArray *read_env(char **words, const ProtobufCMessageDescriptor *entry_type, GError **err);
