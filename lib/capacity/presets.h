/* The queries for well-known monitoring stacks. Each is a YAML file in presets/, built in. */
#ifndef CAPACITY_PRESETS_H
#define CAPACITY_PRESETS_H

#include "base/error.h"
#include "base/slice.h"

#define PRESET_COUNT 3

/* Those that know nodes come first. The text is fields of a `prometheus` section. */
extern const struct preset {
    const char *name;
    struct slice text;
} presets[PRESET_COUNT];

/* An error lists the names. */
MUST_CHECK bool preset_find(const char *name, struct slice *text, struct error *error);

#endif
