/* The secrets in documents, which are sealed in memory as they are in etcd. */
#pragma once

#include "common/pki/seal.h"
#include "scheduler/core/core.h"

GBytes *seal_secret(const core *c, const struct seal_label *label, const char *secret);

secret_text *unseal_secret(const core *c, const struct seal_label *label,
                           const ProtobufCBinaryData *sealed, GError **err);
