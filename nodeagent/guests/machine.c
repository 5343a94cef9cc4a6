#include "nodeagent/guests/machine.h"

#include "nodeagent/guests/accelerator.h"
#include "nodeagent/guests/libvirt.h"

/* Goes up with each change to domain_xml.c, or to paddock-guest, that saved memory cannot follow.
 */
#define LAYOUT 1

/* Without arat, an idle guest ticks 250 times a second. */
#define LEVEL_2 "arat ssse3 sse4.1 sse4.2 popcnt"
#define LEVEL_2_AES LEVEL_2 " aes pclmuldq"

/* The models are those of the x86-64 psABI, with AES, which every such server has. */
static const struct model {
    const char *name;
    const char *features;
} models[] = {
    { CPU_MODEL_HOST },
    { "x86-64-v2", LEVEL_2_AES },
    { "x86-64-v3", LEVEL_2_AES " avx avx2 bmi1 bmi2 f16c fma abm movbe xsave" },
};

static const struct model *chosen = models;

/* The first CPU's line of /proc/cpuinfo, between spaces. */
static char *host_cpu(const char *field)
{
    g_autofree char *text = NULL;
    g_autofree char *pattern = g_strdup_printf("^%s\\s*: (.*)$", field);
    g_autoptr(GRegex) line = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL);
    g_autofree char *value =
        text && g_regex_match(line, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return g_strconcat(" ", value ?: "", " ", NULL);
}

/* QEMU would leave a feature out with only a warning, and the guest's memory would not say so. */
static bool check_host_has(const struct model *model, GError **err)
{
    g_autofree char *flags = host_cpu("flags");
    g_auto(GStrv) features = g_strsplit(model->features ?: "", " ", 0);

    for (char **feature = features; *feature; feature++) {
        /* Linux's names differ a little, and KVM itself gives arat. */
        const char *name = g_str_equal(*feature, "pclmuldq") ? "pclmulqdq" : *feature;
        g_autofree char *word = g_strdelimit(g_strconcat(" ", name, " ", NULL), ".", '_');

        if (!g_str_equal(name, "arat") && !strstr(flags, word))
            return fail(err, CODE_FAILED_PRECONDITION,
                        "cpu_model: %s needs %s, which this host's CPU lacks; choose a lower "
                        "model for the whole fleet, or " CPU_MODEL_HOST " for this node",
                        model->name, name);
    }
    return true;
}

bool machine_choose_cpu(const char *model, GError **err)
{
    for (const struct model *one = models; one < models + G_N_ELEMENTS(models); one++) {
        if (g_ascii_strcasecmp(model, one->name) != 0)
            continue;
        if (!check_host_has(one, err))
            return false;
        chosen = one;
        return true;
    }
    return fail(err, CODE_INVALID_ARGUMENT, "cpu_model: \"%s\" is not x86-64-v2, x86-64-v3 or host",
                model);
}

GStrv machine_cpu_features(bool kvm)
{
    const char *features = kvm ? chosen->features : LEVEL_2;

    return features ? g_strsplit(features, " ", 0) : NULL;
}

/* A kernel picks its system call instructions by the vendor, so no model spans two. */
static char *describe_cpu(void)
{
    g_autofree char *vendor = g_strstrip(host_cpu("vendor_id"));
    g_autofree char *flags = host_cpu("flags");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, flags, -1);

    return chosen->features ? g_strdup_printf("%s %s", vendor, chosen->name)
                            : g_strdup_printf("%s %s-%.12s", vendor, chosen->name, digest);
}

const PbMachineKind *machine_kind(bool kvm)
{
    static PbMachineKind kinds[2] = { PB_INIT(MachineKind), PB_INIT(MachineKind) };
    PbMachineKind *kind = &kinds[kvm];

    if (!kind->layout) {
        kind->accelerator = accelerator_name(kvm);
        kind->cpu = kvm ? describe_cpu() : "x86-64-v2";
        kind->qemu = libvirt_qemu_series();
        kind->layout = LAYOUT;
    }
    return kind;
}
