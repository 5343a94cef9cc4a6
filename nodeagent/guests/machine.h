/* The kind of machine that this node's guests get, which decides what saved memory it can load. */
#pragma once

#include "common/base/method.h"

#define CPU_MODEL_HOST "host"
#define CPU_MODEL_BASELINE "x86-64-v3"

/* For guests under KVM. Fails if the name is unknown, or this host's CPU lacks what it takes. */
bool machine_choose_cpu(const char *model, GError **err);

/* What the model adds to qemu64, or NULL for the host's own CPU. */
GStrv machine_cpu_features(bool kvm);

/* Needs libvirt to be open. Lasts as long as the process. */
const PbMachineKind *machine_kind(bool kvm);
