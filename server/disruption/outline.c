#include "disruption/outline.h"

#include "base/mem.h"
#include "kube/nesting.h"

/* An annotation may hold any character. A name or a label with U+FFFD is refused later. */
static const struct json_rules rules = {.max_values = OUTLINE_VALUES_MAX, .replace_nul = true};

/* Apart from the pieces and the padding, a request holds little but the names of nodes. */
#define OUTLINE_TEXT_MAX (2 * MIB)
#define STRING_MAX (4 * KIB)

/* Each of these starts at the first byte of `*rest`, which `nesting` has already taken. */

static void add_piece(struct outline *outline, struct buf *top, struct slice *rest,
                      struct kube_nesting *nesting)
{
    /* No other array is left at this depth, so this cannot be mistaken for the caller's. */
    buf_add_char(top, '[');
    buf_add_uint(top, outline->pieces.count);
    buf_add_char(top, ']');
    struct slice inside = {rest->data + 1, rest->len - 1};
    size_t len = 1 + kube_nesting_leave(nesting, inside, nesting->depth - 1);
    *ARRAY_PUSH(&outline->pieces) = slice_take(rest, len);
}

static void add_string(struct buf *top, struct slice *rest, struct kube_nesting *nesting)
{
    size_t len = 1;
    while (len < rest->len && nesting->in_string) {
        kube_nesting_step(nesting, rest->data[len++]);
    }
    struct slice string = slice_take(rest, len);
    buf_add_slice(top, len <= STRING_MAX ? string : SLICE("\"\""));
}

static void add_other(struct buf *top, struct slice *rest)
{
    struct slice byte = slice_take(rest, 1);
    if (slice_trim(byte).len > 0) {
        buf_add_slice(top, byte);
    } else if (top->len > 0 && top->data[top->len - 1] != ' ') {
        buf_add_char(top, ' ');
    }
}

bool outline_parse(struct outline *outline, struct slice text, size_t depth, struct error *error)
{
    AUTO_BUF struct buf top = {0};
    struct kube_nesting nesting = {0};
    while (text.len > 0) {
        if (kube_nesting_step(&nesting, text.data[0]) && nesting.depth > depth) {
            add_piece(outline, &top, &text, &nesting);
        } else if (nesting.in_string) {
            add_string(&top, &text, &nesting);
        } else {
            add_other(&top, &text);
        }
        if (top.len > OUTLINE_TEXT_MAX) {
            return FAIL(error, "the request holds more than 2 MiB besides its pods");
        }
    }
    outline->root = json_parse_in(&outline->arena, buf_slice(&top), &rules, error);
    if (outline->root == NULL) {
        return FAIL_WRAP(error, "cannot read the request (a position leaves out pods and spacing)");
    }
    return cJSON_IsObject(outline->root) || FAIL(error, "the request must be a JSON object");
}

const cJSON *outline_open(const struct outline *outline, const cJSON *value, struct arena *arena,
                          struct slice *text, struct error *error)
{
    if (!cJSON_IsArray(value)) {
        error_set(error, "expected an object");
        return NULL;
    }
    *text = outline->pieces.items[(size_t)value->child->valuedouble];
    return json_parse_in(arena, *text, &rules, error);
}

void outline_free(struct outline *outline)
{
    arena_free(&outline->arena);
    free(outline->pieces.items);
    *outline = (struct outline){0};
}
