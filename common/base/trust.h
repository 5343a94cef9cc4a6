/* Where a guest keeps the certificate authorities that Paddock gives it. */
#pragma once

#define GUEST_TRUST_FOLDER "/run/paddock"

/* Those alone, and those after the guest's own roots. */
#define GUEST_CA_FILE GUEST_TRUST_FOLDER "/ca.crt"
#define GUEST_BUNDLE_FILE GUEST_TRUST_FOLDER "/ca-bundle.crt"
