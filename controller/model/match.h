/*
 * Whether a handle's resources match a claim's, and how closely: the first three criteria by which
 * Poolboy orders handles (line.h).
 */
#ifndef MODEL_MATCH_H
#define MODEL_MATCH_H

#include "base/map.h"
#include "model/model.h"

/*
 * What it takes to compare templates by field: each distinct template, once, and each provider's
 * spec.matchIgnore. A zeroed catalog is empty and ready.
 */
struct catalog {
    struct map templates, providers; /* by the hashes in `struct resource` */
    struct arena arena;
};

/* `object` is the pool or handle that `resources` were read from. */
void catalog_add_templates(struct catalog *catalog, const cJSON *object,
                           struct resources resources);
MUST_CHECK bool catalog_add_provider(struct catalog *catalog, const cJSON *object,
                                     struct error *error);
void catalog_free(struct catalog *catalog);

struct match {
    bool refused; /* Poolboy would not give this handle to the claim; the counts are then void */
    bool assumed; /* refused for a template whose provider we lack, and which may allow it */
    size_t missing_resources, different_names, different_fields;
};

/*
 * With nothing `wanted`, the claim is unknown and everything matches it fully. `catalog` may be
 * NULL; any difference in a template is then refused.
 */
struct match match_resources(struct resources held, struct resources wanted,
                             const struct catalog *catalog);

#endif
