#include "tests/unit/support.h"

#include <string.h>

#include "common/base/method.h"
#include "common/json/json.h"

/* These tests write JSON with single quotes. */
static void *decode(const ProtobufCMessageDescriptor *type, const char *text, GError **err)
{
    g_autoptr(GBytes) bytes =
        g_bytes_new_take(g_strdelimit(g_strdup(text), "'", '"'), strlen(text));
    g_autoptr(json_t) json = json_from_text(bytes, err);

    return json ? pb_from_json(type, json, err) : NULL;
}

static void assert_maps(const ProtobufCMessageDescriptor *type, const char *from,
                        enum json_style style, const char *to)
{
    g_autoptr(GError) error = NULL;
    void *message = decode(type, from, &error);

    assert_no_error(error);
    g_autoptr(json_t) json = pb_to_json(message, style);
    g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_SHORT_REALS);
    assert_string_equal(g_strdelimit(text, "\"", '\''), to);
    pb_free(message);
}

static void either_name_is_read_and_the_canonical_one_written(void **state)
{
    assert_maps(PB_TYPE(Settings), "{'memory_mib':'256','diskMib':1e3,'cpus':0.1,'env':{'A':''}}",
                JSON_WIRE, "{'cpus':0.1,'memoryMib':256,'diskMib':1000,'env':{'A':''}}");
    assert_maps(PB_TYPE(Settings), "\xef\xbb\xbf{\r\n'workdir':null,'cpus':0}\r\n", JSON_WIRE,
                "{}");
}

static void a_oneof_member_is_written_even_at_its_default(void **state)
{
    assert_maps(PB_TYPE(RunRequest), "{'timeoutSeconds':0}", JSON_WIRE, "{'timeoutSeconds':0}");
}

static void the_plain_style_suits_scripts(void **state)
{
    assert_maps(PB_TYPE(Output), "{'offset':7}", JSON_WIRE, "{'offset':'7'}");
    assert_maps(PB_TYPE(Output), "{'offset':'7'}", JSON_PLAIN, "{'fd':0,'offset':7,'data':''}");
    assert_maps(PB_TYPE(Ended), "{'reason':'timeout'}", JSON_WIRE,
                "{'reason':'END_REASON_TIMEOUT'}");
    assert_maps(PB_TYPE(Ended), "{'reason':3}", JSON_PLAIN,
                "{'exit_code':0,'reason':'timeout','duration_ms':0}");
}

static void bytes_and_times_take_every_standard_form(void **state)
{
    assert_maps(PB_TYPE(Output), "{'data':'-_8'}", JSON_WIRE, "{'data':'+/8='}");
    assert_maps(PB_TYPE(Output), "{'data':'AA=='}", JSON_WIRE, "{'data':'AA=='}");
    assert_maps(PB_TYPE(Sandbox), "{'createdAt':'2030-01-01T01:00:00.25+02:00'}", JSON_WIRE,
                "{'createdAt':'2029-12-31T23:00:00.250Z'}");
    assert_maps(PB_TYPE(Sandbox), "{'createdAt':'0001-01-01T00:00:00Z'}", JSON_WIRE,
                "{'createdAt':'0001-01-01T00:00:00Z'}");
}

static void mistakes_name_the_field_and_the_remedy(void **state)
{
    static const char *const cases[][2] = {
        { "{'start':{'settings':{'memory':1}}}",
          "start.settings.memory: unknown field; paddock.v1.Settings has: template cpus "
          "memoryMib" },
        { "{'start':{'argv':['a',1]}}", "start.argv[1]: expected a string" },
        { "{'start':{'argv':[null]}}", "start.argv[0]: expected a string" },
        { "{'start':{'argv':'ls'}}", "start.argv: expected an array" },
        { "{'start':{'env':{'A':1}}}", "start.env.A: expected a string" },
        { "{'start':{'env':['A=1']}}", "start.env: expected an object" },
        { "{'start':{'cmd':'x\\u0000y'}}", "start.cmd: expected a string without a NUL" },
        { "{'start':{'timeoutSeconds':'soon'}}", "start.timeoutSeconds: expected a number" },
        { "{'start':{'stdin':'hello world'}}", "start.stdin: expected bytes as a base64" },
        { "{'stdin':'AA='}", "stdin: expected bytes as a base64" },
        { "{'signal':-1}", "signal: expected a whole number from 0 to 4294967295" },
        { "{'signal':4294967296}", "signal: expected a whole number" },
        { "{'signal':1.5}", "signal: expected a whole number" },
        { "{'closeStdin':'true'}", "closeStdin: expected true or false" },
        { "{'start':{},'signal':2}", "signal: give either this or \"start\"" },
        { "{'closeStdin':true,'close_stdin':true}", "is the same field" },
        { "{'signal':1,'signal':2}", "duplicate" },
        { "{'start':{'cmd':'\xff'}}", "not valid JSON at line 1" },
        { "{'start':{'env':{'A\\u0000':''}}}", "NUL" },
        { "[]", "RunInput: expected an object" },
    };
    GError *error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_null(decode(PB_TYPE(RunInput), cases[i][0], &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, cases[i][1]);
    }
    assert_null(decode(PB_TYPE(Sandbox), "{'createdAt':'2030-02-30T00:00:00Z'}", &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "createdAt: expected a time");
    assert_null(decode(PB_TYPE(Sandbox), "{'state':'asleep'}", &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "SANDBOX_STATE_RUNNING");
}

static void only_structure_counts_towards_the_limits(void **state)
{
    g_autofree char *brackets = g_strnfill(1 << 20, '[');
    g_autofree char *quoted = g_strconcat("{'cmd':'\\'", brackets, "'}", NULL);
    g_autoptr(PbRunRequest) request = decode(PB_TYPE(RunRequest), quoted, NULL);
    g_autoptr(GString) wide = g_string_new("[");
    GError *error = NULL;

    assert_int_equal(strlen(request->cmd), 1 + (1 << 20));
    assert_null(decode(PB_TYPE(RunRequest), brackets, &error));
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, "levels");
    for (int slashes = 0; slashes < 6; slashes++) {
        g_autofree char *text = g_strdup_printf("['%.*s',%s", slashes, "\\\\\\\\\\", brackets);

        /* An odd number leaves the string open. */
        assert_null(decode(PB_TYPE(RunRequest), text, &error));
        assert_error(&error, slashes % 2 ? CODE_INVALID_ARGUMENT : CODE_RESOURCE_EXHAUSTED, "JSON");
    }
    while (wide->len < 1 << 20)
        g_string_append(wide, "{},");
    assert_null(decode(PB_TYPE(RunRequest), wide->str, &error));
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, "values");
}

static char *random_text(GRand *random, GPtrArray *owner)
{
    GString *text = g_string_new(NULL);

    for (int left = g_rand_int_range(random, 0, 9); left > 0; left--)
        g_string_append_unichar(text, g_rand_int_range(random, 1, left % 2 ? 0x80 : 0xd800));
    g_ptr_array_add(owner, g_string_free(text, FALSE));
    return owner->pdata[owner->len - 1];
}

static void assert_round_trip(const void *message)
{
    g_autoptr(GBytes) before = pb_pack(message);

    for (enum json_style style = JSON_WIRE; style <= JSON_PLAIN; style++) {
        g_autoptr(json_t) json = pb_to_json(message, style);
        char *text = json_dumps(json, 0);
        g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
        g_autoptr(json_t) parsed = json_from_text(bytes, NULL);
        void *copy = pb_from_json(((const ProtobufCMessage *)message)->descriptor, parsed, NULL);

        assert_non_null(copy);
        g_autoptr(GBytes) after = pb_pack(copy);
        assert_true(g_bytes_equal(before, after));
        pb_free(copy);
    }
}

static void random_messages_survive_the_round_trip(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);

    for (int round = 0; round < 300; round++) {
        g_autoptr(GPtrArray) owner = g_ptr_array_new_with_free_func(g_free);
        uint32_t noise[] = { g_rand_int(random), g_rand_int(random), g_rand_int(random) };
        PbSettingsEnvEntry entry = PB_INIT(SettingsEnvEntry);
        PbRunResponse response = PB_INIT(RunResponse);
        PbSettings settings = PB_INIT(Settings);
        PbTimestamp time = PB_INIT(Timestamp);
        PbSandbox sandbox = PB_INIT(Sandbox);
        PbOutput output = PB_INIT(Output);

        entry.key = random_text(random, owner);
        entry.value = random_text(random, owner);
        settings.n_env = round % 2;
        settings.env = (PbSettingsEnvEntry *[]){ &entry };
        settings.cpus = g_rand_double_range(random, -1e6, 1e6);
        settings.memory_mib = noise[0];
        time.seconds = (int32_t)noise[1];
        time.nanos = g_rand_int_range(random, 0, 1000000000);
        sandbox.settings = &settings;
        sandbox.created_at = &time;
        sandbox.state = round % 9;
        response.sandbox = &sandbox;
        response.exit_code = (int32_t)noise[2];
        response.stdout = random_text(random, owner);
        response.created = round % 3 == 0;
        assert_round_trip(&response);
        output.offset = (uint64_t)noise[0] << 32 | noise[1];
        output.data = (ProtobufCBinaryData){ round % sizeof noise, (uint8_t *)noise };
        assert_round_trip(&output);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_name_is_read_and_the_canonical_one_written),
        cmocka_unit_test(a_oneof_member_is_written_even_at_its_default),
        cmocka_unit_test(the_plain_style_suits_scripts),
        cmocka_unit_test(bytes_and_times_take_every_standard_form),
        cmocka_unit_test(mistakes_name_the_field_and_the_remedy),
        cmocka_unit_test(only_structure_counts_towards_the_limits),
        cmocka_unit_test(random_messages_survive_the_round_trip),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
