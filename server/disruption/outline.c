#include "disruption/outline.h"

#include "base/mem.h"
#include "kube/nesting.h"

/* An annotation may hold any character. A name or a label with U+FFFD is refused later. */
static const struct json_rules rules = {.max_values = OUTLINE_VALUES_MAX, .replace_nul = true};

/* Apart from the pieces, a request holds little but the names of nodes. */
#define OUTLINE_TEXT_MAX (2 * MIB)

static struct slice take_piece(struct slice *rest, struct kube_nesting *nesting, size_t depth)
{
    size_t len = 1;
    while (len < rest->len && nesting->depth > depth) {
        kube_nesting_step(nesting, rest->data[len++]);
    }
    return slice_take(rest, len);
}

bool outline_parse(struct outline *outline, struct slice text, size_t depth, struct error *error)
{
    AUTO_BUF struct buf top = {0};
    struct kube_nesting nesting = {0};
    while (text.len > 0) {
        if (top.len > OUTLINE_TEXT_MAX) {
            return FAIL(error, "the request holds more than 2 MiB besides its pods");
        }
        if (kube_nesting_step(&nesting, text.data[0]) && nesting.depth > depth) {
            /* No other array is left at this depth, so this cannot be mistaken for the caller's. */
            buf_printf(&top, "[%zu]", outline->pieces.count);
            *ARRAY_PUSH(&outline->pieces) = take_piece(&text, &nesting, depth);
        } else {
            buf_add_slice(&top, slice_take(&text, 1));
        }
    }
    outline->root = json_parse(buf_slice(&top), &rules, error);
    if (outline->root == NULL) {
        return FAIL_WRAP(error, "cannot read the request (a position leaves out the pods)");
    }
    return cJSON_IsObject(outline->root) || FAIL(error, "the request must be a JSON object");
}

cJSON *outline_open(const struct outline *outline, const cJSON *value, struct slice *text,
                    struct error *error)
{
    if (!cJSON_IsArray(value)) {
        error_set(error, "expected an object");
        return NULL;
    }
    *text = outline->pieces.items[(size_t)value->child->valuedouble];
    return json_parse(*text, &rules, error);
}

void outline_free(struct outline *outline)
{
    cJSON_Delete(outline->root);
    free(outline->pieces.items);
    *outline = (struct outline){0};
}
