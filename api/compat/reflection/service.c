/* gRPC's server reflection, under both of its names. */
#include "api/compat/reflection/schema.h"
#include "api/server/foreign.h"

typedef PbGrpcServerReflectionRequest question;
typedef PbGrpcServerReflectionResponse answer;

/* It leaves the stream open. */
static bool send_error(stream *client, answer reply, enum code code, char *message, GError **err)
{
    PbGrpcErrorResponse error = PB_INIT(GrpcErrorResponse);

    error.error_code = code;
    error.error_message = message;
    reply.message_response_case = PB_GRPC_SERVER_REFLECTION_RESPONSE_ERROR_RESPONSE;
    reply.error_response = &error;
    return stream_send_pb(client, &reply, err);
}

static bool send_absent(stream *client, answer reply, GError **err)
{
    return send_error(client, reply, CODE_NOT_FOUND,
                      "the API has nothing of that name; list its services", err);
}

static bool send_file(stream *client, answer reply, const schema_file *file, GError **err)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GPtrArray) packed = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    PbGrpcFileDescriptorResponse found = PB_INIT(GrpcFileDescriptorResponse);

    if (!file)
        return send_absent(client, reply, err);
    schema_gather(file, files);
    g_autofree ProtobufCBinaryData *views = g_new(ProtobufCBinaryData, files->len);
    for (unsigned i = 0; i < files->len; i++) {
        g_ptr_array_add(packed, pb_pack(files->pdata[i]));
        views[i].data = (uint8_t *)g_bytes_get_data(packed->pdata[i], &views[i].len);
    }
    found.file_descriptor_proto = views;
    found.n_file_descriptor_proto = files->len;
    reply.message_response_case = PB_GRPC_SERVER_REFLECTION_RESPONSE_FILE_DESCRIPTOR_RESPONSE;
    reply.file_descriptor_response = &found;
    return stream_send_pb(client, &reply, err);
}

static const schema_file *find_extension(const PbGrpcExtensionRequest *asked)
{
    GHashTable *by_number = g_hash_table_lookup(schema_get()->extensions, asked->containing_type);

    return by_number ? g_hash_table_lookup(by_number, GINT_TO_POINTER(asked->extension_number))
                     : NULL;
}

static bool send_numbers(stream *client, answer reply, char *type, GError **err)
{
    GHashTable *by_number = g_hash_table_lookup(schema_get()->extensions, type);
    g_autoptr(GList) keys = by_number ? g_hash_table_get_keys(by_number) : NULL;
    g_autofree int32_t *numbers = g_new(int32_t, g_list_length(keys));
    PbGrpcExtensionNumberResponse found = PB_INIT(GrpcExtensionNumberResponse);

    if (!g_hash_table_contains(schema_get()->symbols, type))
        return send_absent(client, reply, err);
    for (const GList *key = keys; key; key = key->next)
        numbers[found.n_extension_number++] = GPOINTER_TO_INT(key->data);
    found.base_type_name = type;
    found.extension_number = numbers;
    reply.message_response_case = PB_GRPC_SERVER_REFLECTION_RESPONSE_ALL_EXTENSION_NUMBERS_RESPONSE;
    reply.all_extension_numbers_response = &found;
    return stream_send_pb(client, &reply, err);
}

static bool send_services(stream *client, answer reply, GError **err)
{
    const GPtrArray *names = schema_get()->services;
    g_autoptr(GPtrArray) services = g_ptr_array_new_with_free_func(g_free);
    PbGrpcListServiceResponse list = PB_INIT(GrpcListServiceResponse);
    PbGrpcServiceResponse one = PB_INIT(GrpcServiceResponse);

    for (unsigned i = 0; i < names->len; i++) {
        one.name = names->pdata[i];
        g_ptr_array_add(services, g_memdup2(&one, sizeof one));
    }
    list.service = (PbGrpcServiceResponse **)services->pdata;
    list.n_service = services->len;
    reply.message_response_case = PB_GRPC_SERVER_REFLECTION_RESPONSE_LIST_SERVICES_RESPONSE;
    reply.list_services_response = &list;
    return stream_send_pb(client, &reply, err);
}

static bool send_answer(stream *client, question *asked, GError **err)
{
    const struct schema *schema = schema_get();
    answer reply = PB_INIT(GrpcServerReflectionResponse);

    reply.valid_host = asked->host;
    reply.original_request = asked;
    switch (asked->message_request_case) {
    case PB_GRPC_SERVER_REFLECTION_REQUEST_FILE_BY_FILENAME:
        return send_file(client, reply, g_hash_table_lookup(schema->files, asked->file_by_filename),
                         err);
    case PB_GRPC_SERVER_REFLECTION_REQUEST_FILE_CONTAINING_SYMBOL:
        return send_file(client, reply,
                         g_hash_table_lookup(schema->symbols, asked->file_containing_symbol), err);
    case PB_GRPC_SERVER_REFLECTION_REQUEST_FILE_CONTAINING_EXTENSION:
        return send_file(client, reply, find_extension(asked->file_containing_extension), err);
    case PB_GRPC_SERVER_REFLECTION_REQUEST_ALL_EXTENSION_NUMBERS_OF_TYPE:
        return send_numbers(client, reply, asked->all_extension_numbers_of_type, err);
    case PB_GRPC_SERVER_REFLECTION_REQUEST_LIST_SERVICES:
        return send_services(client, reply, err);
    default:
        return send_error(client, reply, CODE_INVALID_ARGUMENT,
                          "the request asks nothing; set one field of message_request", err);
    }
}

bool handle_grpc_server_reflection_info(const struct foreign_call *call, question *request,
                                        GError **err)
{
    g_autoptr(PbGrpcServerReflectionRequest) later = NULL;

    for (question *asked = request; asked; asked = later) {
        bool sent = send_answer(call->rpc->stream, asked, err);

        g_clear_pointer(&later, pb_free);
        /* Questions may be waiting by the thousand, and other calls with them. */
        fiber_yield();
        if (!sent ||
            !stream_recv_pb(call->rpc->stream, PB_TYPE(GrpcServerReflectionRequest), &later, err))
            return false;
    }
    return true;
}

bool handle_grpc_alpha_server_reflection_info(const struct foreign_call *call, question *request,
                                              GError **err)
{
    return handle_grpc_server_reflection_info(call, request, err);
}
