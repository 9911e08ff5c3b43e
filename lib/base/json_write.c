/* Prints JSON. cJSON's printer rounds numbers, so a score would not equal the one stored. */
#include "base/json.h"

#include <math.h>

#include "base/escape.h"
#include "base/number.h"

#define COMPACT (-1)

static void write_value(struct buf *out, const cJSON *value, int indent);

static void start_line(struct buf *out, int indent)
{
    if (indent != COMPACT) {
        buf_printf(out, "\n%*s", indent, "");
    }
}

static void write_children(struct buf *out, const cJSON *parent, int indent)
{
    bool is_object = cJSON_IsObject(parent);
    int inner = indent == COMPACT ? COMPACT : indent + 2;
    buf_add_char(out, is_object ? '{' : '[');
    JSON_EACH (child, parent) {
        start_line(out, inner);
        if (is_object) {
            escape_json(out, slice_of(child->string));
            buf_add_text(out, indent == COMPACT ? ":" : ": ");
        }
        write_value(out, child, inner);
        if (child->next != NULL) {
            buf_add_char(out, ',');
        } else {
            start_line(out, indent);
        }
    }
    buf_add_char(out, is_object ? '}' : ']');
}

static void write_value(struct buf *out, const cJSON *value, int indent)
{
    if (cJSON_IsObject(value) || cJSON_IsArray(value)) {
        write_children(out, value, indent);
    } else if (cJSON_IsString(value)) {
        escape_json(out, slice_of(value->valuestring));
    } else if (cJSON_IsBool(value)) {
        buf_add_text(out, cJSON_IsTrue(value) ? "true" : "false");
    } else if (cJSON_IsRaw(value) || (cJSON_IsNumber(value) && value->valuestring != NULL)) {
        buf_add_text(out, value->valuestring);
    } else if (cJSON_IsNumber(value) && isfinite(value->valuedouble)) {
        buf_add_text(out, number_format(value->valuedouble).text);
    } else {
        buf_add_text(out, "null");
    }
}

void json_write(struct buf *out, const cJSON *value)
{
    write_value(out, value, COMPACT);
}

void json_write_pretty(struct buf *out, const cJSON *value)
{
    write_value(out, value, 0);
    buf_add_char(out, '\n');
}
