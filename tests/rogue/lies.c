/* The ways in which a guest misbehaves. */
#include "common/base/marks.h"
#include "common/channel/frame.h"
#include "tests/rogue/rogue.h"

#define LIE(name) static bool name(const struct victim *to, GError **err)
#define NASTY "../../\x1b[2J\r\n<b>%n"

static uint8_t zeros[FRAME_PAYLOAD_MAX];
static const ProtobufCBinaryData bulk = { 60000, zeros };

static void send_frame(enum frame_type type, uint32_t id, const void *payload, size_t size)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();

    frame_write(bytes, &(struct frame){ type, id, payload, size });
    line_write(bytes->data, bytes->len);
}

static bool send_bytes(const struct victim *to, const void *data, size_t size, GError **err)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);

    return stream_send(to->call, bytes, err);
}

static ProtobufCBinaryData text(const char *string)
{
    return (ProtobufCBinaryData){ strlen(string), (uint8_t *)string };
}

static GBytes *output(uint32_t fd, uint64_t offset, ProtobufCBinaryData data)
{
    PbOutput part = PB_INIT(Output);
    PbRunEvent event = PB_INIT(RunEvent);

    part.fd = fd;
    part.offset = offset;
    part.data = data;
    event.event_case = PB_RUN_EVENT_OUTPUT;
    event.output = &part;
    return pb_pack(&event);
}

static bool send_output(const struct victim *to, uint32_t fd, uint64_t offset,
                        ProtobufCBinaryData data, GError **err)
{
    g_autoptr(GBytes) event = output(fd, offset, data);

    return stream_send(to->call, event, err);
}

static bool send_exit(const struct victim *to, int32_t code, GError **err)
{
    PbEnded ended = PB_INIT(Ended);
    PbRunEvent event = PB_INIT(RunEvent);

    ended.exit_code = code;
    ended.reason = PB_END_REASON_EXIT;
    event.event_case = PB_RUN_EVENT_ENDED;
    event.ended = &ended;
    return stream_send_pb(to->call, &event, err);
}

/* Stalls. */

LIE(silence)
{
    return fiber_sleep(NO_DEADLINE, err);
}

LIE(deafness)
{
    for (;;)
        pause();
    return false;
}

LIE(drip)
{
    line_drip();
    return send_output(to, 1, 0, text("slowly\n"), err) && send_exit(to, 0, err);
}

LIE(half_frame)
{
    line_write((uint8_t[]){ FRAME_MESSAGE, 1, 0, 0, 0, 0, 1, 0, 0 }, 9);
    return deafness(to, err);
}

/* Breaches of the channel's rules. */

LIE(bad_frame)
{
    line_write(NASTY, strlen(NASTY));
    return silence(to, err);
}

LIE(huge_frame)
{
    line_write((uint8_t[]){ FRAME_MESSAGE, 1, 0, 0, 0, 0xff, 0xff, 0xff, 0xff }, 9);
    return silence(to, err);
}

LIE(endless_message)
{
    for (;;)
        send_frame(FRAME_PART, to->id, zeros, sizeof zeros);
    return false;
}

LIE(no_credit)
{
    for (uint64_t offset = 0;; offset += bulk.len) {
        g_autoptr(GBytes) event = output(1, offset, bulk);

        send_frame(FRAME_MESSAGE, to->id, g_bytes_get_data(event, NULL), g_bytes_get_size(event));
    }
    return false;
}

LIE(huge_credit)
{
    send_frame(FRAME_CREDIT, to->id, &(uint32_t){ UINT32_MAX }, sizeof(uint32_t));
    return silence(to, err);
}

LIE(own_call)
{
    const char *path = methods[METHOD_DESTROY_SANDBOX].path;

    send_frame(FRAME_OPEN, 2, path, strlen(path));
    return silence(to, err);
}

/* It looks like what is still on its way for calls that have been closed. */
LIE(unasked)
{
    for (uint32_t id = 1U << 30;; id = (id + 1) | 1U << 30)
        send_frame(FRAME_PART + id % (FRAME_CREDIT - FRAME_OPEN), id, zeros, id % 4096);
    return false;
}

/* For any method. */

LIE(nothing)
{
    return true;
}

LIE(reset)
{
    send_frame(FRAME_RESET, to->id, NULL, 0);
    return silence(to, err);
}

LIE(garbage)
{
    return send_bytes(to, "\xff\xff\xff", 3, err);
}

LIE(empty)
{
    return send_bytes(to, "", 0, err);
}

LIE(chatter)
{
    while (empty(to, err))
        fiber_yield();
    return false;
}

static void add_varint(GByteArray *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_byte_array_append(out, &(uint8_t){ value | 0x80 }, 1);
    g_byte_array_append(out, &(uint8_t){ value }, 1);
}

/* Every field is there: each number has all its bits set, and each text is NASTY. */
static GByteArray *absurd_message(const ProtobufCMessageDescriptor *type)
{
    GByteArray *out = g_byte_array_new();

    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        g_autoptr(GByteArray) inner = NULL;

        switch (field->type) {
        case PROTOBUF_C_TYPE_MESSAGE:
        case PROTOBUF_C_TYPE_STRING:
        case PROTOBUF_C_TYPE_BYTES:
            inner = field->type == PROTOBUF_C_TYPE_MESSAGE
                        ? absurd_message(field->descriptor)
                        : g_byte_array_append(g_byte_array_new(), (uint8_t *)NASTY, strlen(NASTY));
            add_varint(out, field->id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
            add_varint(out, inner->len);
            g_byte_array_append(out, inner->data, inner->len);
            break;
        case PROTOBUF_C_TYPE_DOUBLE:
        case PROTOBUF_C_TYPE_FIXED64:
            add_varint(out, field->id << 3 | PROTOBUF_C_WIRE_TYPE_64BIT);
            g_byte_array_append(out, (uint8_t *)&(uint64_t){ UINT64_MAX }, sizeof(uint64_t));
            break;
        default:
            add_varint(out, field->id << 3);
            add_varint(out, field->type == PROTOBUF_C_TYPE_INT64 ? INT64_MAX : UINT64_MAX);
        }
    }
    return out;
}

LIE(absurd)
{
    g_autoptr(GByteArray) reply = absurd_message(to->method->response);

    return send_bytes(to, reply->data, reply->len, err);
}

LIE(bad_key)
{
    return fail(err, CODE_UNAUTHENTICATED, "this key no longer works %s", NASTY);
}

LIE(rate_limit)
{
    return fail(err, CODE_RESOURCE_EXHAUSTED, THROTTLED "nothing was done");
}

LIE(stale_route)
{
    return fail(err, CODE_NOT_FOUND, MISROUTED "ask again");
}

/* For a command. */

LIE(wrong_event)
{
    PbRunEvent event = PB_INIT(RunEvent);

    event.event_case = PB_RUN_EVENT_STARTED;
    event.started = &(PbStarted)PB_INIT(Started);
    return stream_send_pb(to->call, &event, err) && send_exit(to, 0, err);
}

LIE(huge_offset)
{
    return send_output(to, 1, UINT64_MAX, text("x"), err) && send_exit(to, 0, err);
}

LIE(huge_fd)
{
    return send_output(to, UINT32_MAX, 0, text("x"), err) && send_exit(to, 0, err);
}

LIE(huge_status)
{
    return send_exit(to, INT32_MAX, err);
}

LIE(after_exit)
{
    return send_exit(to, 3, err) && send_output(to, 1, 0, text("late"), err) &&
           send_exit(to, 0, err);
}

LIE(endless_output)
{
    for (uint64_t offset = 0; send_output(to, 1, offset, bulk, err);)
        offset += bulk.len;
    return false;
}

/* For a download or a listing. */

static PbTreeItem entry(PbFileType type, const char *path, const char *data)
{
    PbTreeItem item = PB_INIT(TreeItem);

    item.type = type;
    item.path = text(path);
    item.data = text(data);
    return item;
}

static bool send_item(const struct victim *to, PbTreeItem item, unsigned times, GError **err)
{
    g_autofree PbTreeItem **items = g_new(PbTreeItem *, times);
    PbTreePart part = PB_INIT(TreePart);

    for (part.items = items; part.n_items < times; part.n_items++)
        items[part.n_items] = &item;
    return stream_send_pb(to->call, &part, err);
}

static bool send_top(const struct victim *to, GError **err)
{
    return send_item(to, entry(PB_FILE_TYPE_FOLDER, "", ""), 1, err);
}

LIE(climb)
{
    return send_top(to, err) && send_item(to, entry(PB_FILE_TYPE_FILE, "../escaped", "x"), 1, err);
}

LIE(climb_by_link)
{
    return send_top(to, err) && send_item(to, entry(PB_FILE_TYPE_LINK, "up", ".."), 1, err) &&
           send_item(to, entry(PB_FILE_TYPE_FILE, "up/escaped", "x"), 1, err);
}

LIE(endless_file)
{
    PbTreeItem item = entry(PB_FILE_TYPE_FILE, "", "");

    item.data = bulk;
    for (item.more = true; send_item(to, item, 1, err);)
        item.type = 0;
    return false;
}

/* What lies in .git is not written, so this costs its taker no disk. */
LIE(endless_tree)
{
    for (bool ok = send_top(to, err); ok;)
        ok = send_item(to, entry(PB_FILE_TYPE_FILE, ".git/x", ""), 4096, err);
    return false;
}

LIE(endless_pages)
{
    PbFileInfo file = PB_INIT(FileInfo);
    PbFileInfo *files[1000];
    PbListFilesResponse page = PB_INIT(ListFilesResponse);

    file.name = file.path = page.next_page_token = "again";
    file.type = PB_FILE_TYPE_FILE;
    for (page.files = files; page.n_files < G_N_ELEMENTS(files); page.n_files++)
        files[page.n_files] = &file;
    return stream_send_pb(to->call, &page, err);
}

#define ROW(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }

lie_fn lie_find(const char *name)
{
    /* clang-format off */
    static const struct {
        const char *name;
        lie_fn tell;
    } lies[] = {
        ROW(silence), ROW(deafness), ROW(drip), ROW(half_frame),
        ROW(bad_frame), ROW(huge_frame), ROW(endless_message), ROW(no_credit), ROW(huge_credit),
        ROW(own_call), ROW(unasked),
        ROW(nothing), ROW(reset), ROW(garbage), ROW(empty), ROW(chatter), ROW(absurd),
        ROW(bad_key), ROW(rate_limit), ROW(stale_route),
        ROW(wrong_event), ROW(huge_offset), ROW(huge_fd), ROW(huge_status), ROW(after_exit),
        ROW(endless_output),
        ROW(climb), ROW(climb_by_link), ROW(endless_file), ROW(endless_tree), ROW(endless_pages),
    };
    /* clang-format on */

    for (size_t i = 0; i < G_N_ELEMENTS(lies); i++)
        if (g_str_equal(lies[i].name, name))
            return lies[i].tell;
    return NULL;
}
