/* KVM or emulation. Only a guest that boots and answers proves that KVM works. */
#pragma once

#include "nodeagent/storage/catalog.h"

enum accelerator_wish {
    WISH_KVM,  /* or refuse to start */
    WISH_AUTO, /* emulate if KVM does not work */
    WISH_EMULATION,
};

struct accelerator {
    bool kvm;
    char *reason;
};

static inline char *accelerator_name(bool kvm)
{
    return kvm ? "kvm" : "emulation";
}

/* Boots a guest of the template, unless the answer is already known for this host. */
bool accelerator_choose(enum accelerator_wish wish, const struct template *template,
                        struct accelerator *out, GError **err);

/* What that chose. */
bool accelerator_is_kvm(void);

/* Changes when saved memory may stop loading: with QEMU, and under KVM with each boot of the host.
 */
char *accelerator_fingerprint(bool kvm);
