/* The public port's certificate and key, from files that someone else renews. */
#pragma once

#include "common/pki/identity.h"

/*
 * Lasts as long as the process, and so must the paths. From then on it is replaced whenever the
 * files hold another pair that can be used.
 */
const identity *certificate_follow(const char *certificate_path, const char *key_path,
                                   GError **err);
