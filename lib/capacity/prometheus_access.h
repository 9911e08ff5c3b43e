/* The fields of a `prometheus` section that say where its server is, and how to get in. Pure. */
#ifndef CAPACITY_PROMETHEUS_ACCESS_H
#define CAPACITY_PROMETHEUS_ACCESS_H

#include "base/json.h"
#include "load/work_size.h"

#define PROMETHEUS_TEXT_MAX 4096
#define PROMETHEUS_HEADERS_MAX 16 /* and as many parameters */

enum access_file {
    ACCESS_TOKEN,
    ACCESS_PASSWORD,
    ACCESS_CA,
    ACCESS_CERTIFICATE,
    ACCESS_KEY,
    ACCESS_FILE_COUNT,
};

/* The field that names each file. */
extern const char *const access_file_fields[ACCESS_FILE_COUNT];

struct prometheus_access {
    const char *url;                      /* NULL in a section that only gives defaults */
    const char *files[ACCESS_FILE_COUNT]; /* as written; or NULL */
    const char *username;                 /* set with the password's file */
    struct name_list headers;             /* "Name: value" */
    struct name_list params;              /* "name=value", escaped for a URL */
};

/* Changes what `section` gives. The texts live in `arena`. */
MUST_CHECK bool prometheus_access_read(const cJSON *section, struct arena *arena,
                                       struct prometheus_access *access, struct error *error);
/* Copies a field's text into the arena, if the field is there. An empty one gives NULL. */
MUST_CHECK bool prometheus_read_text(const cJSON *map, const char *key, struct arena *arena,
                                     const char **value, struct error *error);

#endif
