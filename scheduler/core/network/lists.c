#include "scheduler/core/network/lists.h"

#include "common/base/text.h"
#include "common/network/entry.h"
#include "scheduler/core/reply.h"

#define ENTRIES_MAX 1000
#define LIST_BYTES_MAX ((size_t)64 << 10)
#define SERVERS_MAX 8

/* NULL if the entry suits that list. */
static const char *objection(enum list_kind kind, const struct net_entry *entry)
{
    bool single = *entry->name ? *entry->name != '.' : entry->prefix == 32;
    bool ported = entry->port || (*entry->name && entry->all_ports);

    switch (kind) {
    case LIST_OF_ENTRIES:
        /* Most likely a misspelt bundle, which would quietly open nothing. */
        return *entry->name && !strchr(entry->name, '.') && (!ported || is_bundle(entry->name))
                   ? "is neither a full host name nor a bundle; the bundles, which take no port, "
                     "are " BUNDLE_NAMES
                   : NULL;
    case LIST_OF_RANGES:
        return *entry->name ? "is a name; give an address or a CIDR, such as 10.1.0.0/16" : NULL;
    case LIST_OF_SERVERS:
        return *entry->name || !single ? "is not a server's address; give ADDRESS[:PORT]" : NULL;
    default:
        return !single || ported ? "is not one host; give a name or an address alone" : NULL;
    }
}

static char *canonical(enum list_kind kind, const char *text, GError **err)
{
    struct net_entry entry;

    if (!entry_parse(text, &entry, err))
        return NULL;
    g_autofree char *word = entry_format(&entry);
    const char *why = kind == LIST_OF_ENTRIES && is_bundle(word) ? NULL : objection(kind, &entry);
    if (!why)
        return g_steal_pointer(&word);
    fail(err, CODE_INVALID_ARGUMENT, "\"%s\" %s", word, why);
    return NULL;
}

static void sort_unique(char **words, size_t *count)
{
    size_t kept = 0;

    if (*count)
        qsort(words, *count, sizeof *words, compare_names);
    for (size_t i = 0; i < *count; i++)
        if (kept && g_str_equal(words[i], words[kept - 1]))
            g_free(words[i]);
        else
            words[kept++] = words[i];
    *count = kept;
}

bool list_tidy(const char *what, enum list_kind kind, char **words, size_t *count, GError **err)
{
    size_t most = kind == LIST_OF_SERVERS ? SERVERS_MAX : ENTRIES_MAX;
    size_t bytes = 0;

    for (size_t i = 0; i < *count; i++) {
        char *word = canonical(kind, words[i], err);

        if (!word)
            return fail_within(err, "%s: ", what);
        g_free(words[i]);
        words[i] = word;
    }
    if (kind != LIST_OF_SERVERS)
        sort_unique(words, count);
    for (size_t i = 0; i < *count; i++)
        bytes += strlen(words[i]);
    return (*count <= most && bytes <= LIST_BYTES_MAX) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s: the list is over %zu entries or %zu KiB; give fewer", what, most,
                LIST_BYTES_MAX >> 10);
}

GPtrArray *list_expand(struct word_list list, const struct bundle_sources *sources)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < list.count; i++)
        bundle_expand(list.words[i], sources, entries);
    size_t count = entries->len;
    sort_unique((char **)entries->pdata, &count);
    entries->len = count;
    return entries;
}

/* Of the kinds of field that settings have. */
static size_t width_of(const ProtobufCFieldDescriptor *field)
{
    bool narrow = field->type == PROTOBUF_C_TYPE_UINT32 || field->type == PROTOBUF_C_TYPE_BOOL;

    return narrow && field->label != PROTOBUF_C_LABEL_REPEATED ? sizeof(uint32_t)
                                                               : sizeof(uint64_t);
}

static void lend_field(void *to, const void *from, const ProtobufCFieldDescriptor *field)
{
    memcpy(G_STRUCT_MEMBER_P(to, field->offset), G_STRUCT_MEMBER_P(from, field->offset),
           width_of(field));
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        G_STRUCT_MEMBER(size_t, to, field->quantifier_offset) =
            G_STRUCT_MEMBER(size_t, from, field->quantifier_offset);
}

static void *blank(const ProtobufCMessageDescriptor *type)
{
    void *message = g_malloc(type->sizeof_message);

    protobuf_c_message_init(type, message);
    return message;
}

static bool is_set(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    g_autofree void *alone = blank(message->descriptor);

    lend_field(alone, message, field);
    return protobuf_c_message_get_packed_size(alone) > 0;
}

void *message_patch(const void *old, const void *changes, struct word_list clear, GError **err)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)old)->descriptor;
    g_autofree void *result = blank(type);

    for (size_t i = 0; i < clear.count; i++)
        if (!protobuf_c_message_descriptor_get_field_by_name(type, clear.words[i])) {
            fail(err, CODE_INVALID_ARGUMENT,
                 "clear: there is no setting \"%.64s\"; give a name such as \"%s\"", clear.words[i],
                 type->fields->name);
            return NULL;
        }
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];

        if (changes && is_set(changes, field))
            lend_field(result, changes, field);
        else if (!words_contain(clear.words, clear.count, field->name))
            lend_field(result, old, field);
    }
    return pb_copy(result);
}
