/*
 * YAML, read by libyaml into the same trees as JSON. Anchors, aliases and merge keys are expanded,
 * within a limit. Each value remembers its line, and a number or boolean its text: see field.h.
 */
#ifndef BASE_YAML_H
#define BASE_YAML_H

#include "base/json.h"

/*
 * An array of the documents that are not empty, which the caller owns. An error starts with
 * "line N: " and quotes no value.
 */
MUST_CHECK cJSON *yaml_parse_all(struct slice text, struct error *error);
/* The only document, or an empty object if there is none. Several are an error. */
MUST_CHECK cJSON *yaml_parse(struct slice text, struct error *error);
/* As yaml_parse, by kubectl's rules: later documents are ignored, and a repeated key's last wins.
 */
MUST_CHECK cJSON *yaml_parse_as_kubectl(struct slice text, struct error *error);
/*
 * As yaml_parse_all, for what kubectl prints: text that starts with "{" is tried as JSON first, one
 * value or several back to back. A NUL in a value, which Kubernetes allows, is read as U+FFFD.
 */
MUST_CHECK cJSON *yaml_parse_dump(struct slice text, struct error *error);

/* Sees an entry of a document's "items" as soon as it is read, and returns true to free it. */
typedef bool yaml_item_taker(void *context, const cJSON *item);
/* As yaml_parse_dump, but the entries of YAML for which `take` returns true are null in the result.
 */
MUST_CHECK cJSON *yaml_stream_dump(struct slice text, yaml_item_taker *take, void *context,
                                   struct error *error);

/* The line of a value from these functions, from 1; 0 if it is not known. */
int yaml_line(const cJSON *value);

#endif
