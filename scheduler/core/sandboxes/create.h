/* Finding the sandbox that a call is for, or drawing up a new one. */
#pragma once

#include "scheduler/core/call.h"

/* What this caller's call of that id has made, or NULL. */
struct sandbox *created_by(const call *from, const char *call_id);
