/* A node token as one word of text. */
#pragma once

#include "pb.h"

#define API_KEY_PREFIX "pdk_"
#define API_KEY_BYTES 24
/* With its version. */
#define NODE_TOKEN_PREFIX "pdj1_"

/* A new key, or a node token's secret. */
char *secret_new(void);
char *secret_hash(const char *secret);

/* E2B's clients insist on a prefix of their own. Text without the other prefix stays as it is. */
char *secret_for_e2b(const char *secret);
char *secret_from_e2b(const char *key);

char *token_format(const PbJoinToken *token);

/* Free the result with pb_free. */
PbJoinToken *token_parse(const char *text, GError **err);
