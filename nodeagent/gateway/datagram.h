/* UDP between guests and the gateway, and from there onward. */
#pragma once

#include "nodeagent/gateway/flow.h"

#define DATAGRAM_MAX 65535

/* To the guest, as if from where it sent to. Neither waits, and either may be lost. */
void datagram_reply(const struct ends *ends, const void *data, size_t size);
void datagram_refuse(const struct ends *ends, uint8_t icmp_code);

/* Passes a guest's datagram on, if it may go. Does not wait. */
void datagram_forward(guest *owner, const struct ends *ends, const void *data, size_t size);
