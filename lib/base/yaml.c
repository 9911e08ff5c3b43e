/*
 * Builds cJSON trees from libyaml's events.
 *
 * A value's line is kept in cJSON's `valueint`, which nothing else uses, and the text of a number
 * or a boolean in its `valuestring`, which cJSON copies and frees whatever the type.
 */
#include "base/yaml.h"

#include <limits.h>
#include <yaml.h>

#include "base/map.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"

/* What anchors and aliases may copy in all, since a few lines of them can name gigabytes. */
#define EXPANSION_MAX (16 * MIB)

struct reader {
    struct slice text;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    struct map anchors; /* to copies, which it owns */
    size_t expanded;
    bool replace_nul;      /* as in json_rules */
    bool as_kubectl;       /* see yaml_parse_as_kubectl */
    yaml_item_taker *take; /* or NULL */
    void *context;
    bool in_items; /* within the value of a document's "items" */
    struct error *error;
};

static cJSON *read_value(struct reader *reader, size_t depth);

int yaml_line(const cJSON *value)
{
    return value != NULL ? value->valueint : 0;
}

static int current_line(const struct reader *reader)
{
    return (int)MIN(reader->event.start_mark.line + 1, INT_MAX);
}

static bool refuse(const struct reader *reader, const char *cause)
{
    return FAIL(reader->error, "line %d: %s", current_line(reader), cause);
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event)) {
        return true;
    }
    const yaml_parser_t *parser = &reader->parser;
    if (parser->error == YAML_MEMORY_ERROR) {
        mem_exhausted();
    }
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) {
        /* The reader knows only an offset. */
        line = text_place_of(reader->text, parser->problem_offset).line;
    }
    const unsigned char *next = parser->buffer.pointer;
    bool at_tab = parser->error == YAML_SCANNER_ERROR && next != NULL && *next == '\t';
    return FAIL(reader->error, "line %zu: malformed YAML: %s", line,
                at_tab ? "a tab where only spaces may indent" : parser->problem);
}

static bool is_one_of(const char *text, const char *lower, const char *title, const char *upper)
{
    return strcmp(text, lower) == 0 || strcmp(text, title) == 0 || strcmp(text, upper) == 0;
}

static cJSON *plain_scalar(const char *text)
{
    if (text[0] == '\0' || strcmp(text, "~") == 0 || is_one_of(text, "null", "Null", "NULL")) {
        return cJSON_CreateNull();
    }
    bool truth = is_one_of(text, "true", "True", "TRUE");
    double number;
    cJSON *value;
    if (truth || is_one_of(text, "false", "False", "FALSE")) {
        value = mem_check(cJSON_CreateBool(truth));
    } else if (json_is_number_text(slice_of(text)) && number_parse(text, &number)) {
        value = mem_check(cJSON_CreateNumber(number));
    } else {
        return cJSON_CreateString(text);
    }
    value->valuestring = mem_text(text);
    return value;
}

/* The current scalar's text, or NULL after an error. */
static const char *scalar_text(const struct reader *reader)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    if (!text_is_valid((struct slice){text, reader->event.data.scalar.length})) {
        refuse(reader, "a value holds a NUL or is not UTF-8");
        return NULL;
    }
    return text;
}

static cJSON *string_without_nul(struct slice raw)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < raw.len; i++) {
        buf_add_slice(&text,
                      raw.data[i] != '\0' ? (struct slice){raw.data + i, 1} : SLICE("\uFFFD"));
    }
    return mem_check(cJSON_CreateString(buf_text(&text)));
}

static cJSON *read_scalar(const struct reader *reader)
{
    struct slice raw = {(const char *)reader->event.data.scalar.value,
                        reader->event.data.scalar.length};
    if (reader->replace_nul && strlen(raw.data) < raw.len) {
        return string_without_nul(raw);
    }
    const char *text = scalar_text(reader);
    if (text == NULL) {
        return NULL;
    }
    const char *tag = (const char *)reader->event.data.scalar.tag;
    bool plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                 !text_equal(tag, YAML_STR_TAG);
    return mem_check(plain ? plain_scalar(text) : cJSON_CreateString(text));
}

static bool charge(struct reader *reader, const cJSON *value, size_t depth)
{
    reader->expanded +=
        sizeof *value + slice_of(value->string).len + slice_of(value->valuestring).len;
    if (reader->expanded > EXPANSION_MAX || depth > JSON_DEPTH_DEFAULT) {
        return refuse(reader, "anchors and aliases expand too far");
    }
    JSON_EACH (child, value) {
        if (!charge(reader, child, depth + 1)) {
            return false;
        }
    }
    return true;
}

static cJSON *charged_copy(struct reader *reader, const cJSON *value, size_t depth)
{
    return charge(reader, value, depth) ? mem_check(cJSON_Duplicate(value, true)) : NULL;
}

static cJSON *read_alias(struct reader *reader, size_t depth)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const cJSON *anchored = map_get(&reader->anchors, slice_of(name));
    if (anchored == NULL) {
        refuse(reader, "an alias names no earlier anchor");
        return NULL;
    }
    return charged_copy(reader, anchored, depth);
}

static bool read_items(struct reader *reader, cJSON *list, size_t depth)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            return true;
        }
        cJSON *item = read_value(reader, depth + 1);
        if (item == NULL) {
            return false;
        }
        if (depth == 1 && reader->in_items && reader->take(reader->context, item)) {
            cJSON_Delete(item);
            item = mem_check(cJSON_CreateNull());
        }
        cJSON_AddItemToArray(list, item);
    }
    return false;
}

/* Moves in the members of each source that `object` does not have yet. */
static bool merge(const struct reader *reader, cJSON *object, cJSON *sources)
{
    struct map present = {0};
    for (cJSON *member = object->child; member != NULL; member = member->next) {
        map_put(&present, slice_of(member->string), member);
    }
    cJSON *source = sources->child;
    for (; source != NULL && cJSON_IsObject(source); source = source->next) {
        for (cJSON *member = source->child, *next; member != NULL; member = next) {
            next = member->next;
            if (map_put(&present, slice_of(member->string), member) == NULL) {
                cJSON_AddItemToArray(object, cJSON_DetachItemViaPointer(source, member));
            }
        }
    }
    map_free(&present, NULL);
    return source == NULL ||
           FAIL(reader->error, "line %d: << takes a mapping or a list of them", yaml_line(source));
}

static bool read_member(struct reader *reader, cJSON *object, cJSON *sources, size_t depth)
{
    if (reader->event.type != YAML_SCALAR_EVENT) {
        return refuse(reader, "a key must be plain text");
    }
    AUTO_FREE char *key = mem_text(scalar_text(reader));
    if (key == NULL) {
        return false;
    }
    bool merges = strcmp(key, "<<") == 0 && reader->event.data.scalar.plain_implicit;
    int line = current_line(reader);
    if (depth == 0) {
        reader->in_items = reader->take != NULL && strcmp(key, "items") == 0;
    }
    cJSON *value = advance(reader) ? read_value(reader, depth + 1) : NULL;
    if (value == NULL) {
        return false;
    }
    value->valueint = line;
    if (!merges) {
        /* The key is moved in, where cJSON_AddItemToObject would copy it. */
        value->string = key;
        key = NULL;
        cJSON_AddItemToArray(object, value);
    } else if (!cJSON_IsArray(value)) {
        cJSON_AddItemToArray(sources, value);
    } else {
        while (value->child != NULL) {
            cJSON_AddItemToArray(sources, cJSON_DetachItemFromArray(value, 0));
        }
        cJSON_Delete(value);
    }
    return true;
}

static void keep_last_of_each_key(cJSON *object)
{
    struct map latest = {0};
    for (cJSON *member = object->child; member != NULL; member = member->next) {
        cJSON *earlier = map_put(&latest, slice_of(member->string), member);
        cJSON_Delete(cJSON_DetachItemViaPointer(object, earlier));
    }
    map_free(&latest, NULL);
}

static bool read_members(struct reader *reader, cJSON *object, size_t depth)
{
    AUTO_JSON cJSON *sources = mem_check(cJSON_CreateArray());
    for (;;) {
        if (!advance(reader)) {
            return false;
        }
        if (reader->event.type == YAML_MAPPING_END_EVENT) {
            break;
        }
        if (!read_member(reader, object, sources, depth)) {
            return false;
        }
    }
    if (reader->as_kubectl) {
        keep_last_of_each_key(object);
    }
    const cJSON *repeat = json_repeated_member(object);
    if (repeat != NULL) {
        return FAIL(reader->error, "line %d: \"%.60s\" is given twice", yaml_line(repeat),
                    repeat->string);
    }
    return sources->child == NULL || merge(reader, object, sources);
}

static cJSON *read_collection(struct reader *reader, size_t depth)
{
    if (depth >= JSON_DEPTH_DEFAULT) {
        refuse(reader, "nested too deep");
        return NULL;
    }
    bool is_list = reader->event.type == YAML_SEQUENCE_START_EVENT;
    cJSON *value = mem_check(is_list ? cJSON_CreateArray() : cJSON_CreateObject());
    if (is_list ? read_items(reader, value, depth) : read_members(reader, value, depth)) {
        return value;
    }
    cJSON_Delete(value);
    return NULL;
}

static const yaml_char_t *anchor_of(const yaml_event_t *event)
{
    return event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
           : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
           : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                      : NULL;
}

/* Reads the value that starts at the current event, and stops at its last event. */
static cJSON *read_value(struct reader *reader, size_t depth)
{
    int line = current_line(reader);
    AUTO_FREE char *anchor = mem_text((const char *)anchor_of(&reader->event));
    cJSON *value = reader->event.type == YAML_SCALAR_EVENT  ? read_scalar(reader)
                   : reader->event.type == YAML_ALIAS_EVENT ? read_alias(reader, depth)
                                                            : read_collection(reader, depth);
    if (value == NULL) {
        return NULL;
    }
    value->valueint = line;
    if (anchor != NULL) {
        cJSON *copy = charged_copy(reader, value, depth);
        if (copy == NULL) {
            cJSON_Delete(value);
            return NULL;
        }
        cJSON_Delete(map_put(&reader->anchors, slice_of(anchor), copy));
    }
    return value;
}

static bool read_documents(struct reader *reader, cJSON *documents)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT) {
            return true;
        }
        if (reader->event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        reader->in_items = false;
        cJSON *document = advance(reader) ? read_value(reader, 0) : NULL;
        if (document == NULL) {
            return false;
        }
        if (cJSON_IsNull(document)) {
            cJSON_Delete(document);
        } else {
            cJSON_AddItemToArray(documents, document);
        }
        if (reader->as_kubectl) {
            return true;
        }
    }
    return false;
}

static void delete_tree(void *tree)
{
    cJSON_Delete(tree);
}

static cJSON *parse_all(struct slice text, struct reader reader)
{
    reader.text = text;
    if (!yaml_parser_initialize(&reader.parser)) {
        mem_exhausted();
    }
    yaml_parser_set_input_string(&reader.parser,
                                 (const unsigned char *)(text.len > 0 ? text.data : ""), text.len);
    cJSON *documents = mem_check(cJSON_CreateArray());
    if (!read_documents(&reader, documents)) {
        cJSON_Delete(documents);
        documents = NULL;
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    map_free(&reader.anchors, delete_tree);
    return documents;
}

cJSON *yaml_parse_all(struct slice text, struct error *error)
{
    return parse_all(text, (struct reader){.error = error});
}

static cJSON *parse_one(struct slice text, bool as_kubectl, struct error *error)
{
    AUTO_JSON cJSON *documents =
        parse_all(text, (struct reader){.as_kubectl = as_kubectl, .error = error});
    if (documents == NULL) {
        return NULL;
    }
    if (documents->child == NULL) {
        cJSON *empty = mem_check(cJSON_CreateObject());
        empty->valueint = 1;
        return empty;
    }
    if (documents->child->next != NULL) {
        error_set(error, "line %d: a second document, where only one is read",
                  yaml_line(documents->child->next));
        return NULL;
    }
    return cJSON_DetachItemFromArray(documents, 0);
}

cJSON *yaml_parse(struct slice text, struct error *error)
{
    return parse_one(text, false, error);
}

cJSON *yaml_parse_as_kubectl(struct slice text, struct error *error)
{
    return parse_one(text, true, error);
}

cJSON *yaml_stream_dump(struct slice text, yaml_item_taker *take, void *context,
                        struct error *error)
{
    struct reader reader = {.replace_nul = true, .take = take, .context = context, .error = error};
    struct slice start = slice_trim(text);
    if (!slice_skip(&start, "{")) {
        return parse_all(text, reader);
    }
    struct json_rules rules = {.keep_number_text = true, .replace_nul = true};
    cJSON *documents = json_parse_all(text, &rules, error);
    if (documents == NULL) {
        /* It may be YAML in flow style. If not, the JSON error is the one that helps. */
        struct error ignored;
        reader.error = &ignored;
        return parse_all(text, reader);
    }
    return documents;
}

cJSON *yaml_parse_dump(struct slice text, struct error *error)
{
    return yaml_stream_dump(text, NULL, NULL, error);
}
