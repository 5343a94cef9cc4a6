/* What the commands that take a process's id share. */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/options/command.h"

extern const struct view process_view;

/* Of one sandbox, or with NULL of all. */
GPtrArray *processes_list(char *sandbox, GError **err);

/* The operand, if it has the form of an id. */
char *process_operand(const struct invocation *call, GError **err);

/* On stderr, if it did not end by itself. */
void say_how_it_ended(const PbProcess *ended);

/* Prints the output that the error holds, if any, and takes it out. */
void say_last_output(GError *error);

/* The same for a lack of memory, a cancel or a loss. */
void say_why_cut_short(PbEndReason reason);

/* Sees each event of a log; failing ends the reading. */
typedef bool (*log_event_fn)(const PbLogEvent *event, void *arg, GError **err);

/*
 * Reads a log to its end. Once that has begun, it goes on from where it was after an outage of the
 * node or the API. The request is spoiled.
 */
bool log_read(client *api, PbReadLogsRequest *request, log_event_fn on_event, void *arg,
              GError **err);

/* On a StreamInput call: sends one request, and waits for its reply. */
bool input_exchange(stream *feed, const PbSendInputRequest *request, GError **err);
