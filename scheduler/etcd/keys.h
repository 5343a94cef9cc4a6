/* Where things are in etcd. */
#pragma once

#define ROOT_PREFIX "/paddock/"
/* The first key past that prefix. */
#define ROOT_END "/paddock0"

/* Held under a lease. Its value names the holder, and its creation's revision is the term. */
#define LEADER_KEY ROOT_PREFIX "leader"

/* Before the key of each of the core's records. */
#define STATE_PREFIX ROOT_PREFIX "state/"
#define STATE_END ROOT_PREFIX "state0"
