/* The text of each program's config file. Everything listens on 127.0.0.1. */
#pragma once

#include "api/cli/local/plan.h"

char *config_for_etcd(const plan *wanted);
char *config_for_scheduler(const plan *wanted, const char *key);
char *config_for_api(const plan *wanted);
char *config_for_node(const plan *wanted, const char *name, uint16_t port);

/* The scheme may be "". */
char *loopback_address(const char *scheme, uint16_t port);
