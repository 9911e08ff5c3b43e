/* Parses JSON with cJSON, and checks before and after for what cJSON would let through. */
#include "base/json.h"

#include <ctype.h>
#include <math.h>
#include <pthread.h>

#include "base/mem.h"
#include "base/text.h"

#define UNICODE_ESCAPE_LEN (sizeof "\\u0000" - 1)

struct screen {
    struct slice text;
    struct json_rules rules;
    size_t at;
    size_t depth, values;
    struct buf repaired; /* a copy of the text, made once a \u0000 has to be replaced */
    struct {
        struct slice *items;
        size_t count, capacity;
    } numbers; /* in the order of the text, when their text is to be kept */
    size_t numbers_used;
};

static bool fail_at(struct slice text, size_t offset, const char *cause, struct error *error)
{
    struct text_place place = text_place_of(text, offset);
    return FAIL(error, "line %zu, column %zu: %s", place.line, place.column, cause);
}

static bool refuse(const struct screen *screen, const char *cause, struct error *error)
{
    return fail_at(screen->text, screen->at, cause, error);
}

static struct slice remaining(const struct screen *screen)
{
    struct slice rest = screen->text;
    slice_take(&rest, screen->at);
    return rest;
}

static size_t skip_digits(struct slice *rest)
{
    size_t count = 0;
    while (count < rest->len && isdigit((unsigned char)rest->data[count])) {
        count++;
    }
    return slice_take(rest, count).len;
}

bool json_is_number_text(struct slice text)
{
    slice_skip(&text, "-");
    if (!slice_skip(&text, "0") && skip_digits(&text) == 0) {
        return false;
    }
    if (slice_skip(&text, ".") && skip_digits(&text) == 0) {
        return false;
    }
    if (slice_skip(&text, "e") || slice_skip(&text, "E")) {
        if (!slice_skip(&text, "+")) {
            slice_skip(&text, "-");
        }
        return skip_digits(&text) > 0 && text.len == 0;
    }
    return text.len == 0;
}

static bool screen_number(struct screen *screen, struct error *error)
{
    struct slice number = remaining(screen);
    size_t len = 0;
    while (len < number.len && number.data[len] != '\0' &&
           strchr("0123456789+-.eE", number.data[len]) != NULL) {
        len++;
    }
    number.len = len;
    if (!json_is_number_text(number)) {
        return refuse(screen, "malformed JSON number", error);
    }
    if (screen->rules.keep_number_text) {
        *ARRAY_PUSH(&screen->numbers) = number;
    }
    screen->at += len;
    return true;
}

static bool screen_escape(struct screen *screen, struct error *error)
{
    struct slice rest = remaining(screen);
    if (!slice_skip(&rest, "\\u")) {
        screen->at += 2;
        return true;
    }
    /* cJSON reads bad digits as \u0000. */
    struct slice digits = slice_take(&rest, 4);
    for (size_t i = 0; i < 4; i++) {
        if (i >= digits.len || !isxdigit((unsigned char)digits.data[i])) {
            return refuse(screen, "malformed \\u escape", error);
        }
    }
    if (slice_is(digits, "0000")) {
        if (!screen->rules.replace_nul) {
            return refuse(screen, "a string holds a NUL", error);
        }
        if (screen->repaired.len == 0) {
            buf_add_slice(&screen->repaired, screen->text);
        }
        memcpy(&screen->repaired.data[screen->at], "\\ufffd", UNICODE_ESCAPE_LEN);
    }
    screen->at += UNICODE_ESCAPE_LEN;
    return true;
}

/* Passes the bytes of a string that need no second look. False at the end of the text. */
static bool skip_plain(struct screen *screen)
{
    const signed char *bytes = (const signed char *)screen->text.data;
    size_t at = screen->at;
    while (at < screen->text.len && bytes[at] > '"' && bytes[at] != '\\') {
        at++;
    }
    screen->at = at;
    return at < screen->text.len;
}

static bool screen_string(struct screen *screen, struct error *error)
{
    screen->at++;
    while (skip_plain(screen)) {
        unsigned char byte = (unsigned char)screen->text.data[screen->at];
        if (byte == '"') {
            screen->at++;
            return true;
        }
        if (byte < ' ') {
            return refuse(screen, "a string holds a control character", error);
        }
        if (byte == '\\') {
            if (!screen_escape(screen, error)) {
                return false;
            }
            continue;
        }
        size_t len = byte < 0x80 ? 1 : text_char_len(remaining(screen));
        if (len == 0) {
            return refuse(screen, "a string is not UTF-8", error);
        }
        screen->at += len;
    }
    return refuse(screen, "the JSON ends inside a string", error);
}

static bool screen_punctuation(struct screen *screen, unsigned char byte, struct error *error)
{
    bool opens = byte == '[' || byte == '{';
    if (opens && ++screen->depth > screen->rules.max_depth) {
        return FAIL(error, "JSON nested more than %zu deep", screen->rules.max_depth);
    }
    if ((byte == ']' || byte == '}') && screen->depth > 0) {
        screen->depth--;
    }
    /* Each value but the root follows a bracket or a comma. */
    if ((opens || byte == ',') && ++screen->values > screen->rules.max_values) {
        return FAIL(error, "JSON with more than %zu values", screen->rules.max_values);
    }
    if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r') {
        return refuse(screen, "a control character in the JSON", error);
    }
    screen->at++;
    return true;
}

static bool screen_text(struct screen *screen, struct error *error)
{
    bool passed = true;
    while (passed && screen->at < screen->text.len) {
        unsigned char byte = (unsigned char)screen->text.data[screen->at];
        if (byte == '"') {
            passed = screen_string(screen, error);
        } else if (byte == '-' || (byte >= '0' && byte <= '9')) {
            passed = screen_number(screen, error);
        } else {
            passed = screen_punctuation(screen, byte, error);
        }
    }
    return passed;
}

static bool check_tree(struct screen *screen, cJSON *value, struct error *error)
{
    if (cJSON_IsNumber(value)) {
        value->valueint = 0; /* yaml_line would take it for a line */
        if (!isfinite(value->valuedouble)) {
            return FAIL(error, "a JSON number is out of range");
        }
        if (screen->numbers_used < screen->numbers.count) {
            struct slice text = screen->numbers.items[screen->numbers_used++];
            value->valuestring = mem_check(cJSON_malloc(text.len + 1));
            memcpy(value->valuestring, text.data, text.len);
            value->valuestring[text.len] = '\0';
        }
    }
    if (value->child != NULL && cJSON_IsObject(value) && json_repeated_member(value) != NULL) {
        return FAIL(error, "a JSON object repeats a key");
    }
    for (cJSON *child = value->child; child != NULL; child = child->next) {
        if (!check_tree(screen, child, error)) {
            return false;
        }
    }
    return true;
}

static cJSON *parse_value(struct slice text, size_t *offset, struct error *error)
{
    const char *end = text.data + *offset;
    cJSON *tree = cJSON_ParseWithLengthOpts(end, text.len - *offset, &end, false);
    *offset = (size_t)(end - text.data);
    if (tree == NULL) {
        fail_at(text, *offset, "malformed JSON", error);
    }
    return tree;
}

static bool is_blank_from(struct slice text, size_t offset)
{
    slice_take(&text, offset);
    return slice_trim(text).len == 0;
}

/* With `many`, the result is an array of all the values in the text. */
static cJSON *parse_screened(struct screen *screen, bool many, struct error *error)
{
    struct slice text = screen->repaired.len > 0 ? buf_slice(&screen->repaired) : screen->text;
    size_t offset = 0;
    cJSON *tree = many ? mem_check(cJSON_CreateArray()) : parse_value(text, &offset, error);
    bool passed = tree != NULL;
    while (passed && !is_blank_from(text, offset)) {
        passed = many ? cJSON_AddItemToArray(tree, parse_value(text, &offset, error))
                      : fail_at(text, offset, "text after the JSON", error);
    }
    if (!passed || !check_tree(screen, tree, error)) {
        cJSON_Delete(tree);
        return NULL;
    }
    return tree;
}

static cJSON *parse(struct slice text, const struct json_rules *rules, bool many,
                    struct error *error)
{
    if (is_blank_from(text, 0)) {
        error_set(error, "empty where JSON was expected");
        return NULL;
    }
    struct screen screen = {.text = text, .rules = rules != NULL ? *rules : (struct json_rules){0}};
    screen.rules.max_depth = OR_DEFAULT(screen.rules.max_depth, JSON_DEPTH_DEFAULT);
    screen.rules.max_values = OR_DEFAULT(screen.rules.max_values, SIZE_MAX);
    cJSON *tree = screen_text(&screen, error) ? parse_screened(&screen, many, error) : NULL;
    buf_free(&screen.repaired);
    free(screen.numbers.items);
    return tree;
}

cJSON *json_parse(struct slice text, const struct json_rules *rules, struct error *error)
{
    return parse(text, rules, false, error);
}

cJSON *json_parse_all(struct slice text, const struct json_rules *rules, struct error *error)
{
    return parse(text, rules, true, error);
}

struct slice json_embeddable(struct slice text)
{
    /* Every value starts in ASCII. */
    while (text.len > 0 && !isascii((unsigned char)text.data[0])) {
        slice_take(&text, 1);
    }
    return text;
}

/* Set during json_parse_in, since cJSON's hooks take no context. */
static _Thread_local struct arena *current_arena;

static void *allocate(size_t size)
{
    return current_arena != NULL ? arena_alloc(current_arena, size)
                                 : mem_check(malloc(MAX(size, 1)));
}

static void release(void *pointer)
{
    if (current_arena == NULL) {
        free(pointer);
    }
}

static void set_hooks(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = allocate, .free_fn = release});
}

void json_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_hooks);
}

const cJSON *json_parse_in(struct arena *arena, struct slice text, const struct json_rules *rules,
                           struct error *error)
{
    json_init();
    current_arena = arena;
    const cJSON *tree = json_parse(text, rules, error);
    current_arena = NULL;
    return tree;
}
