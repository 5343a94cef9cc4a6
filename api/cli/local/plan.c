#include "api/cli/local/plan.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "api/cli/base/text_file.h"
#include "api/cli/base/values.h"
#include "api/cli/client/home.h"
#include "common/base/config.h"
#include "common/base/defaults.h"
#include "common/base/fd.h"
#include "common/base/file.h"

#define PLAN_FILE "plan"
#define PLAN_VERSION 1
#define PROBE_FILE "kvm-probe"
#define DEFAULT_API_PORT 7233
#define LOWEST_PORT 10000
#define PORT_TRIES 1000

static void use_images_setting(plan *self)
{
    const char *set = variable("PADDOCK_IMAGES");

    if (!set)
        return;
    g_free(self->images);
    self->images = g_strdup(set);
}

plan *plan_new(void)
{
    plan *self = g_new0(plan, 1);

    self->nodes = 1;
    self->overcommit = 1;
    self->accelerator = g_strdup("auto");
    self->images = g_strdup(DEFAULT_IMAGES);
    self->ports[PORT_API] = home_is_default() ? DEFAULT_API_PORT : 0;
    use_images_setting(self);
    return self;
}

plan *plan_load(GError **err)
{
    if (!g_file_test(PLAN_FILE, G_FILE_TEST_EXISTS))
        return plan_new();
    g_autoptr(plan) self = g_new0(plan, 1);
    g_autofree char *path = home_path(PLAN_FILE);
    g_auto(GStrv) ports = NULL;
    uint64_t version = 0;
    const struct setting settings[] = {
        { "version", SETTING_COUNT, &version, true },
        { "nodes", SETTING_COUNT, &self->nodes, true },
        { "overcommit", SETTING_NUMBER, &self->overcommit, true },
        { "memory_mib", SETTING_COUNT, &self->memory_mib, true },
        { "accelerator", SETTING_TEXT, &self->accelerator, true },
        { "pool", SETTING_TEXT, &self->pool },
        { "doze", SETTING_TEXT, &self->doze },
        { "node_labels", SETTING_LIST, &self->node_labels },
        { "images", SETTING_TEXT, &self->images, true },
        { "store", SETTING_TEXT, &self->store },
        { "store_grace", SETTING_TEXT, &self->store_grace },
        { "owner", SETTING_COUNT, &self->owner, true },
        { "ports", SETTING_LIST, &ports, true },
        { 0 },
    };

    if (!config_read(PLAN_FILE, "plan", settings, err) ||
        !file_check_version(path, version, PLAN_VERSION, err))
        return NULL;
    self->nodes = CLAMP(self->nodes, 1, NODES_MAX);
    for (size_t i = 0; i < PORT_COUNT && ports[i]; i++)
        self->ports[i] = g_ascii_strtoull(ports[i], NULL, 10);
    use_images_setting(self);
    return g_steal_pointer(&self);
}

bool plan_save(const plan *self, GError **err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GString) ports = g_string_new(NULL);

    for (size_t i = 0; i < PORT_COUNT; i++)
        g_string_append_printf(ports, "%s%u", i ? " " : "", self->ports[i]);
    g_key_file_set_uint64(file, "plan", "version", PLAN_VERSION);
    g_key_file_set_uint64(file, "plan", "nodes", self->nodes);
    g_key_file_set_double(file, "plan", "overcommit", self->overcommit);
    g_key_file_set_uint64(file, "plan", "memory_mib", self->memory_mib);
    g_key_file_set_string(file, "plan", "accelerator", self->accelerator);
    if (self->pool)
        g_key_file_set_string(file, "plan", "pool", self->pool);
    if (self->doze)
        g_key_file_set_string(file, "plan", "doze", self->doze);
    g_autofree char *labels = self->node_labels ? g_strjoinv(" ", self->node_labels) : NULL;
    if (labels)
        g_key_file_set_string(file, "plan", "node_labels", labels);
    g_key_file_set_string(file, "plan", "images", self->images);
    if (self->store)
        g_key_file_set_string(file, "plan", "store", self->store);
    if (self->store_grace)
        g_key_file_set_string(file, "plan", "store_grace", self->store_grace);
    g_key_file_set_uint64(file, "plan", "owner", self->owner);
    g_key_file_set_string(file, "plan", "ports", ports->str);
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    return file_replace(PLAN_FILE, text, -1, 0644, err);
}

void plan_free(plan *self)
{
    g_free(self->accelerator);
    g_free(self->pool);
    g_free(self->doze);
    g_free(self->store);
    g_free(self->store_grace);
    g_strfreev(self->node_labels);
    g_free(self->images);
    g_free(self);
}

static bool is_free(uint16_t port)
{
    struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    scoped_fd int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    /* As the programs bind, so that connections that linger do not count. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    return bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

static bool is_planned(const plan *self, uint16_t port)
{
    for (size_t i = 0; i < PORT_COUNT; i++)
        if (self->ports[i] == port)
            return true;
    return false;
}

bool plan_choose_port(plan *self, unsigned port, GError **err)
{
    g_autofree char *range = NULL;
    char *rest;

    if (self->ports[port] && is_free(self->ports[port]))
        return true;
    /* Any outgoing connection may take a port in this range while its program is down. */
    if (!g_file_get_contents("/proc/sys/net/ipv4/ip_local_port_range", &range, NULL, err))
        return false;
    uint64_t first = g_ascii_strtoull(range, &rest, 10);
    uint64_t last = g_ascii_strtoull(rest, NULL, 10);
    for (int tries = 0; tries < PORT_TRIES; tries++) {
        uint16_t candidate = g_random_int_range(LOWEST_PORT, UINT16_MAX + 1);
        /* A host may have given the whole span to that range. */
        bool avoid = candidate >= first && candidate <= last && tries < PORT_TRIES / 2;

        if (!avoid && !is_planned(self, candidate) && is_free(candidate)) {
            self->ports[port] = candidate;
            return true;
        }
    }
    return fail(err, CODE_RESOURCE_EXHAUSTED,
                "no port of 127.0.0.1 is free; check that the loopback interface is up");
}

const char *plan_label_for(const char *word, const char *node)
{
    size_t length = strcspn(word, ":=");

    if (word[length] != ':')
        return word;
    return strlen(node) == length && g_str_has_prefix(word, node) ? word + length + 1 : NULL;
}

bool plan_kvm_was_tried(const plan *self)
{
    g_autofree char *path = g_build_filename(self->images, PROBE_FILE, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

char *plan_emulation_reason(const plan *self)
{
    g_autoptr(GKeyFile) probe = g_key_file_new();
    g_autofree char *path = g_build_filename(self->images, PROBE_FILE, NULL);

    if (g_str_equal(self->accelerator, "emulation"))
        return g_strdup("--accelerator emulation was given");
    if (!g_key_file_load_from_file(probe, path, G_KEY_FILE_NONE, NULL) ||
        g_key_file_get_boolean(probe, "probe", "works", NULL))
        return NULL;
    return g_key_file_get_string(probe, "probe", "reason", NULL);
}
