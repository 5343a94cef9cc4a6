/* What a sandbox and a command get when nothing is asked for. */
#pragma once

#define DEFAULT_TEMPLATE "base"
#define DEFAULT_CPUS 1
#define DEFAULT_MEMORY_MIB 512
#define DEFAULT_DISK_MIB 4096
#define DEFAULT_TIMEOUT_SECONDS 60

#define DISK_MIB_MIN 64
