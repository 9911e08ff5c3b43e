/*
 * Pools, handles and subjects, cut down to the fields that scoring needs. No credential is kept.
 *
 * A text that is absent is NULL. Nothing changes once it is read, except that an inventory may give
 * a pool to a handle that names none.
 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include <stdint.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/map.h"
#include "base/number.h"

#define MODEL_NAME_MAX 253 /* bytes in the name of an object, a namespace or a cluster */
#define MODEL_LIST_MAX 100 /* resources or placements in one object */

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A boolean that may be absent. */
enum condition {
    CONDITION_TRUE,
    CONDITION_UNKNOWN,
    CONDITION_FALSE,
};

/* A value of spec.preferenceScore. Zeroed, it is absent, which Poolboy counts as 0. */
struct score {
    bool present;
    double value;
};

struct reference {
    const char *namespace, *name;
};

struct references {
    const struct reference *items;
    size_t count;
};

/* One sandbox. Only `cluster` is always there. */
struct placement {
    const char *cluster, *name, *namespace;
};

struct placements {
    const struct placement *items;
    size_t count;
};

/* Clusters' names, sorted with strcmp, each once. */
struct clusters {
    const char *const *items;
    size_t count;
};

/* An entry of spec.resources, as hashes that are good only for comparing within this process. */
struct resource {
    uint64_t provider; /* provider_id */
    uint64_t name, template;
};

struct resources {
    const struct resource *items;
    size_t count;
};

enum placement_source {
    SOURCE_NONE,
    SOURCE_STATUS, /* status.placements */
    SOURCE_PROVISION_DATA,
    SOURCE_SUBJECTS,
};

enum record_state {
    RECORD_ABSENT,
    RECORD_PRESENT,
    RECORD_LATER, /* a later release wrote it, so the handle is left alone */
};

/* status.scoring. record.h says what it is for. */
struct record {
    enum record_state state;
    enum placement_source source; /* of status.placements; SOURCE_STATUS if we found it there */
    struct score score;           /* what we wrote, or were about to */
    struct score previous;        /* what the spec held just before that write */
    struct score original;        /* the last score that was not ours */
    int64_t generation;           /* metadata.generation just before that write */
    int64_t serial;               /* its place among all that its pool has made, from 1; or 0 */
    bool is_past_limit;           /* binding it would take its cluster past a limit */
    bool is_promoted; /* it goes first, so that its pool does not fill up with its cluster */
    struct clusters clusters;   /* those of its clusters that we saw ranked or closed */
    struct references subjects; /* what it ran when status.placements was last right */
};

enum lab_state {
    LAB_RUNNING, /* or there is no sign that it is not */
    LAB_STARTING,
    LAB_STOPPED,
};

struct handle {
    const char *namespace, *name;
    const char *key; /* its object_key */
    const char *resource_version;
    struct reference pool; /* the name is NULL if it has none; see inventory.h */
    int64_t generation;
    nanos created;
    nanos expires; /* spec.lifespan.end; 0 for never */
    bool bound, deleting;
    bool ignored;           /* it has Poolboy's ignore label */
    struct reference claim; /* of a bound handle; either part may be NULL */
    /* Of a bound handle; see lab.h. Poolboy records no time for a bind or a start, so `started_at`
     * is the later of its last writes of the two, by metadata.managedFields, or else `created`. */
    enum lab_state state;
    nanos started_at;
    bool was_seen_starting; /* by lab_follow, so its start-up was over by `started_at` */
    nanos stops_at;         /* the scheduled end of its present, next or last run; 0 for none */
    bool is_provisioned;    /* it has provision_data */
    enum condition healthy; /* as Poolboy works it out from status.resources */
    enum condition ready;
    uint64_t provider; /* a hash of spec.provider, with its parameters; 0 for none */
    struct score score;
    struct resources resources;
    struct placements cached;      /* status.placements */
    struct placements provisioned; /* status.summary.provision_data */
    struct references subjects;    /* the AnarchySubjects in status.resources */
    struct record record;
};

struct pool {
    const char *namespace, *name;
    const char *key; /* its object_key */
    struct score score;
    size_t min_available;
    bool ignored;                 /* it has Poolboy's ignore label */
    const char *claim_size;       /* the annotation scoring-proxy/claim-size, not yet checked */
    uint64_t provider;            /* as for a handle */
    struct resources resources;   /* none if it has a provider; see inventory_pool_resources */
    const char *const *unhealthy; /* handles that its status calls unhealthy, sorted */
    size_t unhealthy_count;
    const char *const *listed; /* all that its status names, sorted */
    size_t listed_count;
};

enum subject_state {
    SUBJECT_FOUND,
    SUBJECT_MISSING,    /* the API server said 404 */
    SUBJECT_UNREADABLE, /* any other failure, or a malformed object */
};

struct subject {
    enum subject_state state;
    struct placements placements;
};

/* Stands for a subject that could not be had. Released with free(). */
NEVER_NULL struct subject *subject_absent(enum subject_state state);

uint64_t provider_id(const char *namespace, const char *name);

/* Sorts `names` and drops repeats, in place. */
struct clusters clusters_of(const char **names, size_t count);
/* Empties a map whose values are names. */
struct clusters clusters_take(struct map *names, struct arena *arena);
/* The name's place among them, or NULL. */
const char *const *clusters_find(struct clusters clusters, const char *name);
bool clusters_equal(struct clusters a, struct clusters b);
/* The names with commas between them, or `none`. */
const char *clusters_text(struct clusters clusters, const char *none, struct arena *arena);

bool placement_equal(const struct placement *a, const struct placement *b);
bool placements_equal(struct placements a, struct placements b);
/* Whether each of `some` is among `all`. */
bool references_cover(struct references all, struct references some);

/* The older first, and then by name. */
int handle_compare_ages(const struct handle *a, const struct handle *b);

bool pool_lists(const struct pool *pool, const struct handle *handle);
/* By the handle's own status or by its pool's entry for it. `pool` may be NULL. */
bool handle_is_unhealthy(const struct handle *handle, const struct pool *pool);
/* Whether it or its pool has Poolboy's ignore label. `pool` may be NULL. */
bool handle_is_ignored(const struct handle *handle, const struct pool *pool);

/* "namespace/name": the key of an object in a map. */
struct object_key {
    char text[2 * MODEL_NAME_MAX + 2];
};
struct object_key object_key(const char *namespace, const char *name);

static inline struct object_key handle_pool_key(const struct handle *handle)
{
    return object_key(handle->pool.namespace, handle->pool.name);
}

/* "none" for a score that is absent. */
static inline struct number_text score_text(struct score score)
{
    return score.present ? number_format(score.value) : (struct number_text){"none"};
}

static inline struct score score_of(double value)
{
    return (struct score){.present = true, .value = value};
}

static inline bool score_equal(struct score a, struct score b)
{
    return a.present == b.present && (!a.present || a.value == b.value);
}

#endif
