/* Questions for the person at the terminal. */
#pragma once

#include "api/cli/options/command.h"

/* --yes. */
extern const GOptionEntry confirm_options[];

/* Passes with --yes, or if the name is typed. `deed` is such as "delete tenant acme". */
bool prompt_confirm(const char *deed, const char *name, GError **err);

/* The first line of stdin that is not blank. A terminal is asked for it, and does not show it. */
char *prompt_secret(const char *question, GError **err);
