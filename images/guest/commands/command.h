/* One command: its process, its input, and its output until it ends. */
#pragma once

#include "common/base/method.h"

/* With its envelope, this fits one frame. */
#define COMMAND_CHUNK_MAX (((size_t)64 << 10) - 64)

typedef struct command command;

/* Takes the next output, which it must copy before it waits. Failing stops that descriptor. */
typedef bool (*command_output_fn)(void *arg, uint32_t fd, ProtobufCBinaryData data);

/* The opening must last until command_finish returns, and that must be called. */
command *command_start(const PbOpening *opening, GError **err);

/* Relays its output until it ends. If the fiber is cancelled, its whole tree is killed. */
void command_finish(command *self, command_output_fn output, void *arg, PbEnded *ended);

/* Waits while stdin has no room. */
bool command_steer(command *self, const PbSteering *steering, GError **err);

void command_unref(command *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(command, command_unref)

pid_t command_pid(const command *self);
const PbRunRequest *command_request(const command *self);

/* Those that have an id, borrowed until the next wait. Free only the list. */
GList *commands_running(void);
