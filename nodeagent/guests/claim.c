#include "nodeagent/guests/claim.h"

#include "common/base/random.h"
#include "nodeagent/network/tap.h"

#define SEED_SIZE 32
#define MACHINE_ID_DIGITS 32
#define CLOCK_ERROR_MS 400
#define CLOCK_TRIES 3
#define CLOCK_PATIENCE_MS 5000

static bool call(vm *target, enum method_id method, const void *request, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(GUEST_PATIENCE_MS);
    g_autoptr(PbNothing) reply = channel_call(vm_channel(target), method, request, err);

    if (!reply && err && error_code(*err) == CODE_DEADLINE_EXCEEDED)
        return fail_within(err, "the guest did not answer: ");
    return reply != NULL;
}

/* A guest that is still booting would get a time that is seconds old, so send it again. */
static bool call_with_time(vm *target, enum method_id method, PbClaimRequest *request, GError **err)
{
    for (int tries = 0; tries < CLOCK_TRIES; tries++) {
        int64_t sent = now_ms();

        request->unix_nanos = g_get_real_time() * 1000;
        if (!call(target, method, request, err))
            return false;
        if (now_ms() - sent < CLOCK_ERROR_MS)
            break;
        request->used_disk = true;
    }
    return true;
}

static GStrv merged_env(const struct template *template, const PbSettings *settings)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();

    g_strv_builder_addv(env, (const char **)template->env);
    if (settings->hardened)
        g_strv_builder_add(env, "HOME=/tmp");
    for (size_t i = 0; i < settings->n_env; i++) {
        g_autofree char *pair =
            g_strconcat(settings->env[i]->key, "=", settings->env[i]->value, NULL);

        g_strv_builder_add(env, pair);
    }
    return g_strv_builder_end(env);
}

static bool claim(vm *target, enum method_id method, const struct template *template,
                  const PbPlacement *placement, bool used_disk, GError **err)
{
    const PbSettings *settings = placement->settings;
    struct tap tap = tap_of(vm_slot(target));
    uint8_t seed[SEED_SIZE];
    g_autofree char *machine_id =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, placement->id, -1);
    g_autofree char *workdir = g_canonicalize_filename(settings->workdir, template->workdir);
    g_auto(GStrv) env = merged_env(template, settings);
    PbClaimRequest request = PB_INIT(ClaimRequest);

    random_bytes(seed, sizeof seed);
    request.seed = (ProtobufCBinaryData){ sizeof seed, seed };
    request.hostname = placement->id;
    machine_id[MACHINE_ID_DIGITS] = '\0';
    request.machine_id = machine_id;
    request.address = tap.guest_address;
    request.gateway = tap.node_address;
    request.disk_mib = settings->disk_mib;
    request.env = env;
    request.n_env = g_strv_length(env);
    request.workdir = workdir;
    request.user = template->user;
    request.used_disk = used_disk;
    request.hardened = settings->hardened;
    request.programs = settings->programs;
    request.n_programs = settings->n_programs;
    return call_with_time(target, method, &request, err);
}

bool guest_claim(vm *target, const struct template *template, const PbPlacement *placement,
                 bool used_disk, GError **err)
{
    return claim(target, METHOD_CLAIM, template, placement, used_disk, err);
}

bool guest_reclaim(vm *target, const struct template *template, const PbPlacement *placement,
                   GError **err)
{
    return claim(target, METHOD_RECLAIM, template, placement, true, err);
}

bool guest_run(vm *target, const char *command, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(GUEST_PATIENCE_MS);
    g_autoptr(stream) exec = channel_open(vm_channel(target), METHOD_EXEC, err);
    PbRunRequest request = PB_INIT(RunRequest);
    PbRunInput input = PB_INIT(RunInput);

    request.cmd = (char *)command;
    input.input_case = PB_RUN_INPUT_START;
    input.start = &request;
    if (!exec || !stream_send_pb(exec, &input, err))
        return false;
    stream_end(exec, NULL);
    for (;;) {
        g_autoptr(PbRunEvent) event = stream_expect(exec, PB_TYPE(RunEvent), err);

        if (!event)
            return false;
        if (event->event_case == PB_RUN_EVENT_ENDED)
            return event->ended->exit_code == 0 ||
                   fail(err, CODE_INTERNAL, "`%s` gave status %d in a new guest", command,
                        event->ended->exit_code);
    }
}

bool guest_rehearse(vm *target, const struct template *template, uint32_t disk_mib,
                    const char *command, GError **err)
{
    PbSettings settings = PB_INIT(Settings);
    PbPlacement nobody = PB_INIT(Placement);

    settings.disk_mib = disk_mib;
    nobody.id = "sb-00000000000000000000";
    nobody.settings = &settings;
    return guest_claim(target, template, &nobody, false, err) &&
           (!command || !*template->warm || guest_run(target, command, err));
}

bool guest_ping(vm *target, GError **err)
{
    return call(target, METHOD_PING, &(PbNothing)PB_INIT(Nothing), err);
}

bool guest_is_vacant(vm *target)
{
    return call(target, METHOD_CHECK_VACANT, &(PbNothing)PB_INIT(Nothing), NULL);
}

bool guest_set_clock(vm *target, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CLOCK_PATIENCE_MS);
    PbClaimRequest request = PB_INIT(ClaimRequest);

    request.used_disk = true;
    return call_with_time(target, METHOD_CLAIM, &request, err);
}

bool guest_flush(vm *target, bool final, GError **err)
{
    PbFlushRequest request = PB_INIT(FlushRequest);

    request.final = final;
    return call(target, METHOD_FLUSH, &request, err);
}
