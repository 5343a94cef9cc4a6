/* Builds the tree from libyaml's events, so that each limit holds before the rest is read. */
#include <string.h>
#include <yaml.h>

#include "common/yaml/yaml.h"

#define EXPANDED_BYTES_MAX (4 * YML_BYTES_MAX)

/* The root comes first, and owns the memory of all the rest. */
struct tree {
    yml root;
    GPtrArray *blocks;
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    size_t size;
    GPtrArray *blocks;
    GHashTable *anchors;
    size_t nodes, bytes;
};

static void *keep(struct reader *self, void *block)
{
    g_ptr_array_add(self->blocks, block);
    return block;
}

static bool is_indented_by_tab(const struct reader *self, size_t line)
{
    size_t i = 0;

    for (; i < self->size && line > 1; i++)
        line -= self->text[i] == '\n';
    while (i < self->size && self->text[i] == ' ')
        i++;
    return i < self->size && self->text[i] == '\t';
}

static bool fail_syntax(const struct reader *self, GError **err)
{
    const yaml_parser_t *parser = &self->parser;
    yml at = { .line = parser->problem_mark.line + 1 };

    /* Bad bytes come with an offset alone. */
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        at.line += self->text[i] == '\n';
    /* libyaml mostly calls it a "character that cannot start any token". */
    if (parser->error == YAML_SCANNER_ERROR && is_indented_by_tab(self, at.line))
        return yml_fail(&at, err, "found a tab; YAML is indented with spaces");
    if (!parser->context)
        return yml_fail(&at, err, "%s", parser->problem ?: "out of memory");
    return yml_fail(&at, err, "%s, %s that starts on line %zu", parser->problem, parser->context,
                    parser->context_mark.line + 1);
}

static bool advance(struct reader *self, GError **err)
{
    yaml_event_delete(&self->event);
    return yaml_parser_parse(&self->parser, &self->event) || fail_syntax(self, err);
}

static bool is_among(const char *text, const char *const *words)
{
    return g_strv_contains(words, text);
}

static bool read_number(const char *text, double *number)
{
    const char *digits = text + (*text == '-' || *text == '+');
    g_autoptr(GString) plain = g_string_new(NULL);
    char *end;

    if (!g_ascii_isdigit(digits[*digits == '.']))
        return false;
    for (; *text; text++)
        if (*text != '_')
            g_string_append_c(plain, *text);
    *number = g_ascii_strtod(plain->str, &end);
    return !*end;
}

/* libyaml leaves the meaning of an unquoted word to its caller. These are YAML 1.1's. */
static void resolve(yml *node)
{
    static const char *const nulls[] = { "", "~", "null", "Null", "NULL", NULL };
    static const char *const truths[] = { "true", "True", "TRUE", "yes", "Yes",
                                          "YES",  "on",   "On",   "ON",  NULL };
    static const char *const falsehoods[] = { "false", "False", "FALSE", "no",  "No",
                                              "NO",    "off",   "Off",   "OFF", NULL };

    if (is_among(node->text, nulls)) {
        node->kind = YML_NULL;
    } else if (is_among(node->text, truths) || is_among(node->text, falsehoods)) {
        node->kind = YML_BOOL;
        node->number = is_among(node->text, truths);
    } else if (read_number(node->text, &node->number)) {
        node->kind = YML_NUMBER;
    }
}

static bool read_scalar(struct reader *self, yml *node, GError **err)
{
    const char *value = (const char *)self->event.data.scalar.value;

    if (strlen(value) != self->event.data.scalar.length)
        return yml_fail(node, err, "text cannot hold a NUL");
    node->kind = YML_TEXT;
    node->text = keep(self, g_strdup(value));
    if (self->event.data.scalar.plain_implicit && !self->event.data.scalar.tag)
        resolve(node);
    return true;
}

/* Counts a node and all under it against the limits. */
static bool charge(struct reader *self, const yml *node, const yml *at, unsigned depth,
                   GError **err)
{
    self->bytes += strlen(node->text ?: "") + strlen(node->key ?: "");
    if (depth > YML_DEPTH_MAX)
        return yml_fail(at, err, "it is nested over %d levels deep", YML_DEPTH_MAX);
    if (++self->nodes > YML_NODES_MAX || self->bytes > EXPANDED_BYTES_MAX)
        return yml_fail(at, err, "with its aliases spelled out, it is over %d values or %zu MiB",
                        YML_NODES_MAX, EXPANDED_BYTES_MAX >> 20);
    for (size_t i = 0; i < node->count; i++)
        if (!charge(self, node->items[i], at, depth + 1, err))
            return false;
    return true;
}

static bool read_alias(struct reader *self, yml *node, unsigned depth, GError **err)
{
    const char *name = (const char *)self->event.data.alias.anchor;
    const yml *target = g_hash_table_lookup(self->anchors, name);
    unsigned line = node->line;

    if (!target)
        return yml_fail(node, err, "no anchor &%.80s ends before this; if it is text, quote it",
                        name);
    if (!charge(self, target, node, depth, err))
        return false;
    *node = *target;
    node->line = line;
    return true;
}

static yml *read_node(struct reader *self, unsigned depth, GError **err);

/* A map's own keys win, and then those of the earlier source. */
static bool merge(const yml *source, GPtrArray *items, GHashTable *keys, GError **err)
{
    if (source->kind != YML_MAP && source->kind != YML_LIST)
        return yml_fail(source, err, "only keys with values can be merged");
    for (size_t i = 0; i < source->count; i++) {
        yml *item = source->items[i];

        if (source->kind == YML_LIST && !merge(item, items, keys, err))
            return false;
        if (source->kind == YML_MAP && g_hash_table_add(keys, (char *)item->key))
            g_ptr_array_add(items, item);
    }
    return true;
}

static yml *read_pair(struct reader *self, unsigned depth, GError **err)
{
    const yml *key = read_node(self, depth, err);

    if (key && !key->text) {
        yml_fail(key, err, "a key must be plain text; if this is a value, quote it");
        return NULL;
    }
    yml *value = key && advance(self, err) ? read_node(self, depth, err) : NULL;

    if (value) {
        value->key = key->text;
        value->line = key->line;
    }
    return value;
}

static bool read_items(struct reader *self, yml *node, unsigned depth, GError **err)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    const yml *merged = NULL;

    for (;;) {
        if (!advance(self, err))
            return false;
        if (self->event.type == YAML_SEQUENCE_END_EVENT ||
            self->event.type == YAML_MAPPING_END_EVENT)
            break;
        yml *item = (node->kind == YML_MAP ? read_pair : read_node)(self, depth + 1, err);

        if (!item)
            return false;
        if (item->key && !g_hash_table_add(keys, (char *)item->key))
            return yml_fail(item, err, "this key comes twice; keep one");
        if (g_strcmp0(item->key, "<<") == 0)
            merged = item;
        else
            g_ptr_array_add(items, item);
    }
    if (merged && !merge(merged, items, keys, err))
        return false;
    node->count = items->len;
    node->items = keep(self, g_ptr_array_free(g_steal_pointer(&items), false));
    return true;
}

static bool check_tag(const yml *node, const yaml_char_t *tag, const char *usual, GError **err)
{
    return !tag || g_str_equal(tag, usual) ||
           yml_fail(node, err, "the tag %.80s is not supported; if it is text, quote it", tag);
}

/* From the current event on. */
static yml *read_node(struct reader *self, unsigned depth, GError **err)
{
    const yaml_event_t *event = &self->event;
    yml *node = keep(self, g_new0(yml, 1));
    g_autofree char *anchor = NULL;
    bool ok;

    node->line = event->start_mark.line + 1;
    if (event->type == YAML_ALIAS_EVENT) {
        ok = read_alias(self, node, depth, err);
    } else if (event->type == YAML_SCALAR_EVENT) {
        anchor = g_strdup((char *)event->data.scalar.anchor);
        ok = check_tag(node, event->data.scalar.tag, YAML_STR_TAG, err) &&
             read_scalar(self, node, err) && charge(self, node, node, depth, err);
    } else {
        bool map = event->type == YAML_MAPPING_START_EVENT;

        node->kind = map ? YML_MAP : YML_LIST;
        anchor = g_strdup(
            (char *)(map ? event->data.mapping_start.anchor : event->data.sequence_start.anchor));
        ok = check_tag(node, map ? event->data.mapping_start.tag : event->data.sequence_start.tag,
                       map ? YAML_MAP_TAG : YAML_SEQ_TAG, err) &&
             charge(self, node, node, depth, err) && read_items(self, node, depth, err);
    }
    /* A copy, as the node itself may yet be given a key. */
    if (ok && anchor)
        g_hash_table_insert(self->anchors, g_steal_pointer(&anchor), g_memdup2(node, sizeof *node));
    return ok ? node : NULL;
}

static bool read_stream(struct reader *self, yml *root, GError **err)
{
    while (advance(self, err)) {
        if (self->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (self->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const yml *node = advance(self, err) ? read_node(self, 0, err) : NULL;

        if (!node)
            return false;
        if (node->kind == YML_NULL)
            continue;
        if (root->kind != YML_NULL)
            return yml_fail(node, err, "a second document starts here; keep one to a file");
        *root = *node;
    }
    return false;
}

yml *yml_read(const char *text, size_t size, GError **err)
{
    struct tree *tree = g_new(struct tree, 1);

    *tree = (struct tree){ { .line = 1 }, g_ptr_array_new_with_free_func(g_free) };
    g_autoptr(yml) root = &tree->root;
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct reader reader = {
        .text = text ?: "", .size = size, .blocks = tree->blocks, .anchors = anchors
    };

    if (size > YML_BYTES_MAX) {
        yml_fail(root, err, "the file is over %zu MiB", YML_BYTES_MAX >> 20);
        return NULL;
    }
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.text, size);
    bool ok = read_stream(&reader, root, err);

    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return ok ? g_steal_pointer(&root) : NULL;
}

void yml_free(yml *root)
{
    struct tree *tree = (struct tree *)root;

    if (!tree)
        return;
    g_ptr_array_unref(tree->blocks);
    g_free(tree);
}
