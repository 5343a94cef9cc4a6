#include "nodeagent/guests/limits.h"

#include <math.h>
#include <time.h>

#include "common/daemon/log.h"
#include "nodeagent/guests/vm_private.h"

/* Each change is a call to libvirt, so one by this factor or less is made only to full weight. */
#define LEAST_CHANGE 3
/* Hundreds may be due at once, and other work needs the threads. */
#define WEIGHINGS_MAX 4

struct tuning {
    virDomain *domain;
    virTypedParameter values[2];
    int count;
};

static bool tune(void *arg, GError **err)
{
    struct tuning *tuning = arg;

    return virDomainSetSchedulerParametersFlags(tuning->domain, tuning->values, tuning->count,
                                                VIR_DOMAIN_AFFECT_LIVE) == 0 ||
           fail_libvirt(err, "limit a guest's CPU");
}

bool vm_limit_cpu(vm *self, double cpus, GError **err)
{
    long long quota = llround(cpus / ceil(cpus) * CPU_PERIOD_US);
    struct tuning quotas = {
        self->domain,
        { { VIR_DOMAIN_SCHEDULER_VCPU_QUOTA, VIR_TYPED_PARAM_LLONG, .value.l = quota },
          { VIR_DOMAIN_SCHEDULER_EMULATOR_QUOTA, VIR_TYPED_PARAM_LLONG, .value.l = quota } },
        2,
    };

    return quota == CPU_PERIOD_US || fiber_offload(tune, &quotas, err);
}

static bool tune_if_running(void *arg, GError **err)
{
    return tune(arg, err) || virDomainIsActive(((struct tuning *)arg)->domain) <= 0;
}

static void apply_weight(void *arg)
{
    static unsigned applying;
    static struct waitq applied;
    struct scale *scale = arg;
    g_autoptr(GError) error = NULL;

    while (applying >= WEIGHINGS_MAX && waitq_wait(&applied, NULL))
        continue;
    applying++;
    for (unsigned told = 0; told != scale->weight && !error;) {
        told = scale->weight;
        struct tuning shares = {
            scale->domain,
            { { VIR_DOMAIN_SCHEDULER_CPU_SHARES, VIR_TYPED_PARAM_ULLONG, .value.ul = told } },
            1,
        };

        if (!fiber_offload(tune_if_running, &shares, &error)) {
            log_warning("%s", error->message);
            scale->weight = 0;
        }
    }
    applying--;
    waitq_wake(&applied);
    g_clear_pointer(&scale->domain, virDomainFree);
    g_rc_box_release(scale);
}

void vm_weigh(vm *self, unsigned weight)
{
    struct scale *scale = self->scale;
    unsigned least = weight == CPU_WEIGHT ? 1 : LEAST_CHANGE;

    if (MAX(weight, scale->weight) <= least * MIN(weight, scale->weight))
        return;
    scale->weight = weight;
    if (scale->domain)
        return;
    virDomainRef(scale->domain = self->domain);
    fiber_go(apply_weight, g_rc_box_acquire(scale));
}

void vm_weigh_at_least(vm *self, unsigned weight)
{
    if (weight > self->scale->weight)
        vm_weigh(self, weight);
}

bool vm_answers(vm *self, bool (*ask)(vm *self, GError **err), int64_t patience_ms)
{
    g_auto(fiber_scope) limit = fiber_limit(patience_ms);
    unsigned usual = self->scale->weight;

    vm_weigh(self, CPU_WEIGHT);
    bool answered = ask(self, NULL);
    if (usual && self->scale->weight == CPU_WEIGHT)
        vm_weigh(self, usual);
    return answered;
}

int64_t vm_cpu_ns(const vm *self)
{
    struct timespec time = { 0 };
    clockid_t clock;

    if (clock_getcpuclockid(self->pid, &clock) == 0)
        clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int64_t vm_bill_ns(vm *self)
{
    /* A QEMU that has ended has no time to read. */
    int64_t used_ns = vm_cpu_ns(self) - self->billed_ns;

    self->billed_ns += MAX(used_ns, 0);
    return MAX(used_ns, 0);
}

void vm_waive_since(vm *self, int64_t cpu_ns)
{
    self->billed_ns += vm_cpu_ns(self) - cpu_ns;
}

struct reading {
    virDomain *domain;
    struct vm_limits *limits;
};

static bool read_limits(void *arg, GError **err)
{
    const struct reading *reading = arg;
    virTypedParameter cpu[16];
    virTypedParameter memory[4];
    int cpu_count = G_N_ELEMENTS(cpu);
    int memory_count = G_N_ELEMENTS(memory);
    long long quota = 0;
    unsigned long long kib = 0;

    if (virDomainGetSchedulerParametersFlags(reading->domain, cpu, &cpu_count,
                                             VIR_DOMAIN_AFFECT_LIVE) < 0 ||
        virDomainGetMemoryParameters(reading->domain, memory, &memory_count,
                                     VIR_DOMAIN_AFFECT_LIVE) < 0)
        return fail_libvirt(err, "read a guest's limits");
    g_autofree char *xml = virDomainGetXMLDesc(reading->domain, 0);
    if (!xml)
        return fail_libvirt(err, "read a guest's definition");
    virTypedParamsGetLLong(cpu, cpu_count, VIR_DOMAIN_SCHEDULER_VCPU_QUOTA, &quota);
    virTypedParamsGetULLong(memory, memory_count, VIR_DOMAIN_MEMORY_HARD_LIMIT, &kib);
    *reading->limits = (struct vm_limits){ g_str_has_prefix(xml, "<domain type='kvm'"),
                                           (double)quota / CPU_PERIOD_US, kib >> 10 };
    return true;
}

bool vm_read_limits(vm *self, struct vm_limits *limits, GError **err)
{
    return fiber_offload(read_limits, &(struct reading){ self->domain, limits }, err);
}
