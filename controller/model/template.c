#include "model/template.h"

#include "base/hash.h"

enum shape {
    SHAPE_NULL,
    SHAPE_NUMBER,
    SHAPE_TEXT,
    SHAPE_LIST,
    SHAPE_OBJECT
};

struct template
{
    const char *key; /* in an object; else NULL */
    uint64_t hash;
    enum shape shape;
    size_t count;
    const struct template *children; /* an object's are sorted by key */
};

static enum shape shape_of(const cJSON *value)
{
    if (value == NULL || cJSON_IsObject(value)) {
        return SHAPE_OBJECT;
    }
    if (cJSON_IsArray(value)) {
        return SHAPE_LIST;
    }
    if (cJSON_IsString(value)) {
        return SHAPE_TEXT;
    }
    return cJSON_IsNull(value) ? SHAPE_NULL : SHAPE_NUMBER;
}

uint64_t template_hash(const cJSON *value)
{
    uint64_t parts[] = {shape_of(value), 0};
    if (cJSON_IsString(value)) {
        parts[1] = hash_bytes(value->valuestring, strlen(value->valuestring));
    } else if (parts[0] == SHAPE_NUMBER) {
        /* Poolboy is in Python, where true equals 1. Adding 0 turns -0 into 0. */
        double number = cJSON_IsBool(value) ? cJSON_IsTrue(value) : value->valuedouble + 0.0;
        memcpy(&parts[1], &number, sizeof number);
    }
    uint64_t position = 0;
    JSON_EACH (child, value) {
        const char *key = child->string;
        uint64_t pair[] = {key != NULL ? hash_bytes(key, strlen(key)) : position++,
                           template_hash(child)};
        parts[1] += hash_bytes(pair, sizeof pair);
    }
    return hash_bytes(parts, sizeof parts);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct template *)a)->key, ((const struct template *)b)->key);
}

static void fill(struct template *node, const cJSON *value, struct arena *arena)
{
    node->hash = template_hash(value);
    node->shape = shape_of(value);
    struct template *children = arena_array(arena, json_count(value), sizeof *children);
    JSON_EACH (child, value) {
        children[node->count].key = arena_text(arena, child->string);
        fill(&children[node->count++], child, arena);
    }
    if (node->shape == SHAPE_OBJECT) {
        mem_sort(children, node->count, sizeof *children, compare_keys);
    }
    node->children = children;
}

const struct template *template_read(const cJSON *value, struct arena *arena)
{
    struct template *root = arena_alloc(arena, sizeof *root);
    fill(root, value, arena);
    return root;
}

struct comparison {
    struct buf pointer;
    bool (*visit)(void *context, const char *pointer);
    void *context;
};

/* RFC 6901. */
static void add_key(struct buf *pointer, const char *key)
{
    for (; *key != '\0'; key++) {
        if (*key == '~' || *key == '/') {
            buf_add_text(pointer, *key == '~' ? "~0" : "~1");
        } else {
            buf_add_char(pointer, *key);
        }
    }
}

/* `held` is NULL where the field is new. */
static bool compare(struct comparison *comparison, const struct template *held,
                    const struct template *wanted)
{
    if (held != NULL && held->hash == wanted->hash) {
        return true;
    }
    struct buf *pointer = &comparison->pointer;
    if (held == NULL || held->shape != wanted->shape || wanted->shape < SHAPE_LIST) {
        return comparison->visit(comparison->context, buf_text(pointer));
    }
    size_t parent_len = pointer->len;
    for (size_t i = 0; i < wanted->count; i++) {
        const struct template *child = &wanted->children[i];
        const struct template *match = NULL;
        pointer->len = parent_len;
        buf_add_char(pointer, '/');
        if (wanted->shape == SHAPE_OBJECT) {
            add_key(pointer, child->key);
            match = bsearch(child, held->children, held->count, sizeof *child, compare_keys);
        } else {
            buf_add_uint(pointer, i);
            match = i < held->count ? &held->children[i] : NULL;
        }
        if (!compare(comparison, match, child)) {
            return false;
        }
    }
    return true;
}

bool template_compare(const struct template *held, const struct template *wanted,
                      bool (*visit)(void *context, const char *pointer), void *context)
{
    struct comparison comparison = {.visit = visit, .context = context};
    bool accepted = compare(&comparison, held, wanted);
    buf_free(&comparison.pointer);
    return accepted;
}
