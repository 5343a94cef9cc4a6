#include "tests/unit/support.h"

#include <string.h>

#include "nodeagent/guests/domain_xml.h"

static const struct template template = { .root = "/root.erofs" };
static const struct boot_files boot = { .kernel = "/vmlinux", .initrd = "/initrd" };

static struct domain_plan plan_for(enum vm_origin origin, bool kvm)
{
    return (struct domain_plan){
        .shape = { &template, kvm, .vcpus = 2, .memory_mib = 512 },
        .origin = origin,
        .image = "/image",
        .boot = &boot,
        .name = "a-1",
        .disk = "/disk",
        .tap = "tap1",
        .channel = "/channel",
        .uid = 7001,
    };
}

static void a_clone_cannot_write_to_the_shared_memory(void **state)
{
    struct domain_plan plan = plan_for(VM_CLONE, true);
    g_autofree char *xml = domain_xml(&plan);

    assert_non_null(strstr(xml, "mem-path=/image/ram,share=off,readonly=on,rom=off"));
    assert_non_null(strstr(xml, "<label>+7001:+7001</label>"));
    assert_null(strstr(xml, "<serial type='file'>"));
}

static void only_an_emulated_kernel_goes_without_mitigations(void **state)
{
    struct domain_plan real = plan_for(VM_BOOTED, true);
    struct domain_plan emulated = plan_for(VM_BOOTED, false);
    g_autofree char *real_xml = domain_xml(&real);
    g_autofree char *emulated_xml = domain_xml(&emulated);

    assert_null(strstr(real_xml, "mitigations"));
    assert_non_null(strstr(emulated_xml, "mitigations=off"));
}

static void names_and_paths_stay_text(void **state)
{
    struct domain_plan plan = plan_for(VM_BOOTED, true);

    plan.name = "</name><x>";
    plan.disk = "'/><disk a='&";
    g_autofree char *xml = domain_xml(&plan);
    assert_non_null(strstr(xml, "<name>&lt;/name&gt;&lt;x&gt;</name>"));
    assert_non_null(strstr(xml, "file='&apos;/&gt;&lt;disk a=&apos;&amp;'"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clone_cannot_write_to_the_shared_memory),
        cmocka_unit_test(only_an_emulated_kernel_goes_without_mitigations),
        cmocka_unit_test(names_and_paths_stay_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
