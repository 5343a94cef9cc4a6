/* The secrets in documents, which are sealed in memory as they are in etcd. */
#pragma once

#include "common/pki/seal.h"
#include "scheduler/core/core.h"

GBytes *seal_secret(const core *c, const struct seal_label *label, const char *secret);

secret_text *unseal_secret(const core *c, const struct seal_label *label,
                           const ProtobufCBinaryData *sealed, GError **err);

struct sandbox;
struct tenant;

/*
 * For a tenant's content in the store, and no later tenant's of that name; NULL stands for
 * everyone. To send with a call to a node, and never to put in a record. For pb_free.
 */
PbSavedKeys *saved_keys(const core *c, const struct tenant *tenant);

/* The same, or NULL if its template is in its node's own image folder. */
PbSavedKeys *template_keys(const core *c, const struct sandbox *sandbox);
