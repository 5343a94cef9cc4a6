/* Decides when to ship and when to anchor, and rides out the store's and the leader's absence. */
#pragma once

void shipper_start(const char *writer);

/* There is something new in the spool. */
void shipper_wake(void);

/* See audit_flush. */
void shipper_flush(void);

void shipper_stop(void);
