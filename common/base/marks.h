/*
 * The words of an error that another program reads, where its code says too little and there is no
 * fact to ask for. A saved guest or an older server goes on saying them, so none may ever change.
 */
#pragma once

/* Each of these starts an error. */
#define NO_SUCH_METHOD "there is no method "
#define UNKNOWN_USER "user: the sandbox has no \""
#define BAD_LANGUAGE "language: "
/* After the last colon comes strerror's text. */
#define FILE_ERROR "cannot "

/* Ends a guest's error for a method that it lacks. */
#define OLD_GUEST "an older Paddock; restart it"

/* In an error that starts with "cpus", "memory" or "disk", before the most that a node could give.
 */
#define LARGEST_POSSIBLE "; the largest possible is "
