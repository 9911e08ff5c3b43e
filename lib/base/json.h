/*
 * The one way in and out of cJSON. On its own, cJSON accepts trailing junk, repeated keys, bad
 * UTF-8 and infinite numbers, cuts strings at \u0000, ignores case in lookups, and rounds numbers
 * as it prints them. Build trees with cJSON's constructors; parse, look up and print here.
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <cjson/cJSON.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

#define JSON_DEPTH_DEFAULT 64

struct json_rules {
    size_t max_depth;  /* 0 for JSON_DEPTH_DEFAULT */
    size_t max_values; /* 0 for no limit; each costs about 100 bytes */
    /* Remembers each number's text, so that json_write gives back all of a 64-bit integer. */
    bool keep_number_text;
    /* Reads \u0000 as U+FFFD, for objects where we must not trip on a field that we ignore. */
    bool replace_nul;
};

/* Makes cJSON follow the allocation policy of mem.h. program_start calls it. */
void json_init(void);

/* The caller owns the tree. `rules` may be NULL. An error gives a position, never any content. */
MUST_CHECK cJSON *json_parse(struct slice text, const struct json_rules *rules,
                             struct error *error);
/* An array of the values that stand back to back in `text`, as jq prints them. */
MUST_CHECK cJSON *json_parse_all(struct slice text, const struct json_rules *rules,
                                 struct error *error);
/* As json_parse, but quicker, for a tree that is only read. It lives in the arena: never delete it.
 */
MUST_CHECK const cJSON *json_parse_in(struct arena *arena, struct slice text,
                                      const struct json_rules *rules, struct error *error);
/* Text that json_parse has accepted, fit to stand inside other JSON: with no byte order mark. */
struct slice json_embeddable(struct slice text);
/* Compact, with each number as the shortest text that reads back the same. */
void json_write(struct buf *out, const cJSON *value);
/* Indented by two spaces, with a final newline. */
void json_write_pretty(struct buf *out, const cJSON *value);

/* Lookups take any value or NULL. They give NULL when the member is absent or null. */
const cJSON *json_get(const cJSON *object, const char *key);
/* Follows keys joined by dots: "metadata.name". */
const cJSON *json_at(const cJSON *object, const char *path);
/* These three are json_at, and treat a value of another type as absent. */
const char *json_text(const cJSON *object, const char *path);
bool json_number(const cJSON *object, const char *path, double *value);
bool json_bool(const cJSON *object, const char *path, bool *value);

/* Visits the children of an array or an object; none for NULL or a scalar. */
#define JSON_EACH(item, parent)                                                                    \
    for (const cJSON *(item) = json_first(parent); (item) != NULL; (item) = (item)->next)
const cJSON *json_first(const cJSON *parent);
size_t json_count(const cJSON *parent);
/* A member of `object` whose key an earlier member has, or NULL. */
const cJSON *json_repeated_member(const cJSON *object);
/* Whether `text` is a number by JSON's grammar. */
bool json_is_number_text(struct slice text);
/* Appends a new object to `array`, and returns it. */
NEVER_NULL cJSON *json_add_object(cJSON *array);

void json_free_pointer(cJSON **tree);
#define AUTO_JSON CLEANUP(json_free_pointer)

#endif
