/*
 * One line on stderr for each event, from any thread. The message is a constant; whatever varies
 * goes in a field, where it is escaped:
 *
 *     log_warn("scheduler call failed", LOG_TEXT("error", error.message), LOG_INT("status", 500));
 */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/clock.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR
};
enum log_format {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON
};

struct log_field {
    const char *name;
    bool is_number;
    struct slice text; /* cut after LOG_VALUE_MAX bytes */
    double number;
};

#define LOG_VALUE_MAX 1024

#define LOG_SLICE(key, value) ((struct log_field){.name = (key), .text = (value)})
#define LOG_TEXT(key, value) LOG_SLICE(key, slice_of(value))
#define LOG_NUMBER(key, value)                                                                     \
    ((struct log_field){.name = (key), .is_number = true, .number = (value)})
#define LOG_INT(key, value) LOG_NUMBER(key, (double)(value))

/* Call before any thread starts. */
void log_configure(enum log_format format, bool debug);
bool log_enabled(enum log_level level);

/* `fields` ends with one that has no name. */
void log_write(enum log_level level, const char *message, const struct log_field *fields);
void log_render(struct buf *out, enum log_format format, nanos wall, enum log_level level,
                const char *message, const struct log_field *fields);

#define LOG_AT(level, message, ...)                                                                \
    (log_enabled(level) ? log_write(level, message, (const struct log_field[]){__VA_ARGS__})       \
                        : (void)0)
#define log_debug(...) LOG_AT(LOG_LEVEL_DEBUG, __VA_ARGS__, {0})
#define log_info(...) LOG_AT(LOG_LEVEL_INFO, __VA_ARGS__, {0})
#define log_warn(...) LOG_AT(LOG_LEVEL_WARN, __VA_ARGS__, {0})
#define log_error(...) LOG_AT(LOG_LEVEL_ERROR, __VA_ARGS__, {0})

#endif
