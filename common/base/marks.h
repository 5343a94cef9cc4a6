/*
 * The words of an error that another program reads, where its code says too little and there is no
 * fact to ask for. A saved guest or an older server goes on saying them, so none may ever change.
 */
#pragma once

/* Starts a node's NOT_FOUND for a placement that it does not hold, so nothing has run. */
#define MISROUTED "stale route: "
/* Starts a node's error for a paused sandbox that it cannot wake, though the scheduler may. */
#define ASLEEP "the paused sandbox "
/* Starts the FAILED_PRECONDITION of `fail_if_unbuilt`. The name and a space follow. */
#define UNBUILT "unbuilt template "
/* Each of these starts an error of the cluster's. */
#define NO_SUCH_METHOD "there is no method "
#define POLICY_DENIAL "denied by policy "

/* Their readers call again, or take the cluster's word, so no guest's error may start with one. */
#define CLUSTER_MARKS THROTTLED, MISROUTED, ASLEEP, UNBUILT, NO_SUCH_METHOD, POLICY_DENIAL

/* Each of these starts a guest's error. */
#define UNKNOWN_USER "user: the sandbox has no \""
#define BAD_LANGUAGE "language: "
/* After the last colon comes strerror's text. */
#define FILE_ERROR "cannot "

/* Ends a guest's error for a method that it lacks. */
#define OLD_GUEST "an older Paddock; restart it"

/* In an error that starts with "cpus", "memory" or "disk", before the most that a node could give.
 */
#define LARGEST_POSSIBLE "; the largest possible is "
