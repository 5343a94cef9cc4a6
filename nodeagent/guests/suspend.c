#include "nodeagent/guests/suspend.h"

#include "common/daemon/metrics.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/vm_private.h"

#define DRAIN_MS 1000
#define LAG_MAX_US 100000

static struct metric stopped_seconds = {
    METRIC_HISTOGRAM,
    "paddock_node_capture_stopped_seconds",
    "How long a guest's CPUs were stopped for a capture.",
};

struct suspension {
    vm *vm;
    bool (*work)(void *arg, GError **err);
    void *arg;
    bool stay;
    int64_t took_us;
};

pid_t vm_pid(const vm *self)
{
    return self->pid;
}

json_t *vm_ask(vm *self, const char *command, json_t *arguments, GError **err)
{
    g_autoptr(json_t) request = json_pack("{ss so*}", "execute", command, "arguments", arguments);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    g_autofree char *answer = libvirt_monitor(self->domain, text, err);
    g_autoptr(json_t) reply = answer ? json_loads(answer, 0, NULL) : NULL;

    return answer ? json_incref(json_object_get(reply, "return") ?: json_null()) : NULL;
}

bool vm_tell(vm *self, const char *command, json_t *arguments, GError **err)
{
    g_autoptr(json_t) reply = vm_ask(self, command, arguments, err);

    return reply != NULL;
}

const json_t *vm_find_drive(const json_t *devices, unsigned number)
{
    /* libvirt's names. */
    g_autofree char *id =
        number ? g_strdup_printf("scsi0-0-0-%u", number) : g_strdup("virtio-disk1");

    for (size_t i = 0; i < json_array_size(devices); i++)
        if (strstr(json_string_value(json_object_get(json_array_get(devices, i), "qdev")) ?: "",
                   id))
            return json_object_get(json_array_get(devices, i), "inserted");
    return NULL;
}

bool vm_write_devices(vm *self, const char *path, GError **err)
{
    /* No Xen is involved: it is QEMU's only way to save the devices without the memory. */
    return vm_tell(self, "xen-save-devices-state",
                   json_pack("{ss sb}", "filename", path, "live", false), err);
}

bool vm_find_ram(vm *self, uint64_t *address, GError **err)
{
    g_autoptr(json_t) reply =
        vm_ask(self, "human-monitor-command", json_pack("{ss}", "command-line", "gpa2hva 0"), err);
    const char *found = strstr(json_string_value(reply) ?: "", " is 0x");

    if (!reply)
        return false;
    *address = found ? g_ascii_strtoull(found + strlen(" is "), NULL, 16) : 0;
    return *address || fail(err, CODE_INTERNAL, "QEMU does not say where the guest's memory is");
}

bool vm_hold_processes(vm *self, GError **err)
{
    g_autoptr(PbNothing) reply =
        channel_call(self->channel, METHOD_HOLD_PROCESSES, &(PbNothing)PB_INIT(Nothing), err);

    /* Opened now, since by then the tenant may have taken every call that the channel allows. */
    if (!self->release)
        self->release = channel_open(self->channel, METHOD_RELEASE_PROCESSES, NULL);
    return reply != NULL;
}

static bool run_again(void *self, GError **err)
{
    return vm_tell(self, "cont", NULL, err);
}

static bool stop_and_work(void *arg, GError **err)
{
    struct suspension *job = arg;
    int64_t began = g_get_monotonic_time();
    bool ok = vm_tell(job->vm, "stop", NULL, err) && job->work(job->arg, err);

    if (!ok || !job->stay)
        ok = run_again(job->vm, ok ? err : NULL) && ok;
    job->took_us = g_get_monotonic_time() - began;
    return ok;
}

bool vm_suspend(vm *self, bool (*work)(void *arg, GError **err), void *arg, bool stay, bool *torn,
                GError **err)
{
    struct suspension job = { self, work, arg, stay };

    /* QEMU moves the channel's bytes to and from guest memory even while the CPUs are stopped. */
    *torn = !channel_hold(self->channel, DRAIN_MS);
    libvirt_leave_paused(self->name, true);
    bool ok = fiber_offload(stop_and_work, &job, err);
    self->suspended = ok && stay;
    self->lag_us += self->suspended ? LAG_MAX_US : job.took_us;
    libvirt_leave_paused(self->name, self->suspended);
    channel_go_on(self->channel);
    if (ok && !stay)
        metric_observe(&stopped_seconds, (double)job.took_us / G_USEC_PER_SEC);
    return ok;
}

/* With no deadline: a call that is given up may never be served. */
static void release_processes(void *arg)
{
    g_autoptr(stream) call = arg;

    pb_free(stream_unary(call, &(PbNothing)PB_INIT(Nothing), PB_TYPE(Nothing), NULL));
}

bool vm_go_on(vm *self, GError **err)
{
    if (self->suspended && !fiber_offload(run_again, self, err))
        return false;
    self->suspended = false;
    libvirt_leave_paused(self->name, false);
    if (self->release && self->lag_us >= LAG_MAX_US && guest_set_clock(self, NULL))
        self->lag_us = 0;
    stream *call = g_steal_pointer(&self->release)
                       ?: channel_open(self->channel, METHOD_RELEASE_PROCESSES, err);
    if (call)
        fiber_go(release_processes, call);
    return call != NULL;
}
