/* The package registries that a template's own settings name. */
#pragma once

#include "common/base/method.h"

/* How npm's own table of settings gives the registry that holds if no rc file names one. */
#define NPM_BUILT_IN "\\('registry', \\{\\s{1,64}+default: '([^'\\s]{1,256}+)'"

/* Fills in npm_hosts and apt_hosts. `settings` is apt's sources and npm's rc files, end to end. */
void mirrors_record(PbTemplateManifest *manifest, const char *settings);
