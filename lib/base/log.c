#include "base/log.h"

#include <math.h>
#include <stdatomic.h>

#include "base/escape.h"
#include "base/number.h"
#include "base/process_metrics.h"
#include "base/stderr_queue.h"
#include "base/text.h"

static enum log_format configured_format;
static enum log_level threshold = LOG_LEVEL_INFO;

static const struct {
    const char *text, *json;
} level_names[] = {
    [LOG_LEVEL_DEBUG] = {"DEBUG", "debug"},
    [LOG_LEVEL_INFO] = {"INFO", "info"},
    [LOG_LEVEL_WARN] = {"WARN", "warn"},
    [LOG_LEVEL_ERROR] = {"ERROR", "error"},
};

void log_configure(enum log_format format, bool debug)
{
    configured_format = format;
    threshold = debug ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO;
}

bool log_enabled(enum log_level level)
{
    return level >= threshold;
}

static bool needs_quotes(struct slice text)
{
    return !text_is_token(text) || memchr(text.data, '"', text.len) != NULL ||
           memchr(text.data, '=', text.len) != NULL;
}

static void add_value(struct buf *out, enum log_format format, const struct log_field *field)
{
    struct slice text = {field->text.data, MIN(field->text.len, LOG_VALUE_MAX)};
    if (field->is_number) {
        buf_add_text(out, isfinite(field->number) ? number_format(field->number).text : "null");
    } else if (format == LOG_FORMAT_JSON || needs_quotes(text)) {
        escape_json(out, text);
    } else {
        buf_add_slice(out, text);
    }
}

void log_render(struct buf *out, enum log_format format, nanos wall, enum log_level level,
                const char *message, const struct log_field *fields)
{
    struct clock_text time = clock_format(wall, 3);
    bool json = format == LOG_FORMAT_JSON;
    if (json) {
        buf_printf(out, "{\"time\":\"%s\",\"level\":\"%s\",\"msg\":", time.text,
                   level_names[level].json);
        escape_json(out, slice_of(message));
    } else {
        buf_printf(out, "%s %-5s ", time.text, level_names[level].text);
        escape_terminal(out, slice_of(message));
    }
    for (const struct log_field *field = fields; field->name != NULL; field++) {
        buf_printf(out, json ? ",\"%s\":" : " %s=", field->name);
        add_value(out, format, field);
    }
    buf_add_text(out, json ? "}\n" : "\n");
}

void log_write(enum log_level level, const char *message, const struct log_field *fields)
{
    static atomic_size_t unreported_drops;
    nanos wall = clock_wall();
    AUTO_BUF struct buf lines = {0};
    size_t drops = atomic_exchange(&unreported_drops, 0);
    if (drops > 0) {
        log_render(&lines, configured_format, wall, LOG_LEVEL_WARN,
                   "dropped log lines that stderr did not take",
                   (const struct log_field[]){LOG_INT("lines", drops), {0}});
    }
    log_render(&lines, configured_format, wall, level, message, fields);
    if (!stderr_queue_write(buf_slice(&lines))) {
        atomic_fetch_add(&unreported_drops, drops + 1);
        process_metric_add(PROCESS_LOG_LINES_DROPPED, 1);
    }
}
