/* Certificates for keys that stay on their own machines. Everything is in PEM. */
#pragma once

#include "common/pki/identity.h"

#define CERTIFICATE_HOURS 8760
#define CERTIFICATE_HOURS_MIN 0.001

/* A certificate starts this long before it is made, for machines whose clocks are behind. */
#define BACKDATED_SECONDS (24 * 3600)

char *key_new(void);

/* A signing request, which shows that its maker holds the key. */
char *request_new(const char *key, GError **err);

/* For the key of a request. Nothing else that the request says is used. */
char *certificate_grant(const identity *authority, const char *request, const char *name,
                        double hours, GError **err);

/* The same name, hosts and key, with a new life. The caller vouches for the old certificate. */
char *certificate_renew(const identity *authority, const char *certificate, double hours,
                        GError **err);

/* SHA-256 of its public key, in hex. Renewal does not change it. */
char *certificate_fingerprint(const char *certificate, GError **err);

/* Whether that can come before NODE_IDENTITY_SUFFIX. */
bool node_name_check(const char *name, GError **err);
