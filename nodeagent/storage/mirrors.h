/* The package registries that a template's own settings name. */
#pragma once

#include "common/base/method.h"

/* Fills in npm_hosts and apt_hosts. `settings` is apt's sources and npm's rc files, end to end. */
void mirrors_record(PbTemplateManifest *manifest, const char *settings);
