/* What the operator has set for every sandbox. */
#pragma once

#include "common/base/method.h"

struct gateway_settings {
    bool given;          /* until then nothing passes */
    char *shut_because;  /* nor while this is set */
    GHashTable *cluster; /* its machines' addresses */
    struct {
        char *host; /* NULL if there is none */
        uint16_t port;
        char *credentials; /* for Basic, or NULL */
        bool resolves;
    } proxy;
};

extern struct gateway_settings settings;

/* After a failure, nothing passes. */
bool settings_change(const PbGatewayConfig *config, GError **err);

/* Between text and host byte order. */
bool ipv4_parse(const char *text, uint32_t *address);
char *ipv4_format(uint32_t address);
