#include "api/cli/local/programs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "api/cli/client/home.h"
#include "api/cli/local/configs.h"
#include "common/base/file.h"
#include "common/base/program.h"

const char *program_name(unsigned program)
{
    static const char *const names[] = { "etcd", "scheduler", "api" };

    if (program < PROGRAM_FIRST_NODE)
        return names[program];
    g_autofree char *name = g_strdup_printf("node%u", program - PROGRAM_FIRST_NODE + 1);
    return g_intern_string(name);
}

unsigned program_count(const plan *wanted)
{
    return PROGRAM_FIRST_NODE + wanted->nodes;
}

static unsigned port_of(unsigned program)
{
    return PORT_ETCD + program;
}

static unsigned metrics_port_of(unsigned program)
{
    return PORT_SCHEDULER_METRICS + program - PROGRAM_SCHEDULER;
}

char *program_metrics_address(unsigned program, const plan *wanted, const char *scheme)
{
    return loopback_address(scheme, wanted->ports[metrics_port_of(program)]);
}

static char *executable_of(unsigned program)
{
    static const char *const names[] = {
        [PROGRAM_SCHEDULER] = "paddock-scheduler",
        [PROGRAM_API] = "paddock-api",
        [PROGRAM_FIRST_NODE] = "paddock-node",
    };

    if (program == PROGRAM_ETCD)
        return g_strdup("etcd");
    return program_path(names[MIN(program, PROGRAM_FIRST_NODE)]);
}

static char *config_file_of(unsigned program)
{
    return g_strdup_printf("config/%s.conf", program_name(program));
}

bool programs_choose_ports(plan *wanted, GError **err)
{
    for (unsigned program = 0; program < program_count(wanted); program++) {
        if (process_find(program_name(program)))
            continue;
        unsigned second = program == PROGRAM_ETCD ? PORT_ETCD_PEER : metrics_port_of(program);
        if (!plan_choose_port(wanted, second, err) ||
            !plan_choose_port(wanted, port_of(program), err))
            return false;
    }
    return true;
}

static char *settings_of(unsigned program, const plan *wanted, const char *key)
{
    struct machine machine = local_machine(wanted);

    switch (program) {
    case PROGRAM_ETCD:
        return machine_etcd_config(&machine);
    case PROGRAM_SCHEDULER:
        return machine_scheduler_config(&machine, key);
    case PROGRAM_API:
        return machine_api_config(&machine);
    default:
        return config_for_node(wanted, program_name(program), wanted->ports[port_of(program)]);
    }
}

static char *metrics_setting(unsigned program, const plan *wanted)
{
    if (program == PROGRAM_ETCD)
        return g_strdup("");
    g_autofree char *address = program_metrics_address(program, wanted, "");
    return g_strdup_printf("metrics_listen=%s\n", address);
}

bool program_configure(unsigned program, const plan *wanted, const char *key, GError **err)
{
    g_autofree char *executable = executable_of(program);
    g_autofree char *path = config_file_of(program);
    g_autofree char *settings = settings_of(program, wanted, key);
    g_autofree char *before = NULL;
    struct stat built = { 0 };

    /* Naming the build makes a rebuilt program count as changed. */
    if (program != PROGRAM_ETCD && stat(executable, &built) < 0)
        return fail(err, CODE_FAILED_PRECONDITION, "%s is missing; build it with deploy/quickstart",
                    executable);
    g_autofree char *metrics = metrics_setting(program, wanted);
    g_autofree char *text = g_strdup_printf("# `paddock up` rewrites this file. Build %ld.\n%s%s",
                                            built.st_mtime, settings, metrics);
    if (g_file_get_contents(path, &before, NULL, NULL) && g_str_equal(before, text))
        return true;
    return process_stop(program_name(program), err) && file_replace(path, text, -1, 0600, err);
}

static launch *start_with(unsigned program, const char *option, GError **err)
{
    g_autofree char *executable = executable_of(program);
    g_autofree char *file = config_file_of(program);
    g_autofree char *path = home_path("%s", file);
    const char *const argv[] = {
        executable, program == PROGRAM_ETCD ? "--config-file" : "--config", path, option, NULL,
    };

    return launch_start(program_name(program), argv, err);
}

launch *program_start(unsigned program, GError **err)
{
    return start_with(program, NULL, err);
}

bool program_retire(unsigned program, GError **err)
{
    g_autofree char *path = config_file_of(program);

    if (!process_stop(program_name(program), err))
        return false;
    /* A node has a config file for as long as it may have guests. */
    if (program < PROGRAM_FIRST_NODE || !g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(launch) shutdown = start_with(program, "--shutdown", err);
    if (!shutdown || !launch_await_exit(shutdown, err))
        return false;
    unlink(path);
    return true;
}
