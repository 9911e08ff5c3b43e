/*
 * Finds a handle's clusters: in status.placements, else in provision_data, else in its subjects.
 * If it has several subjects, they take precedence: provision_data names only the last one's
 * cluster, and poolboy-scoring caches only the first's.
 *
 * `subjects` maps an object_key to a `struct subject`, and holds whatever the caller has fetched.
 * Subjects cannot be watched, so the caller fetches them all again at each resync, and a handle's
 * own when its decision has `retry` set.
 */
#ifndef MODEL_LOCATION_H
#define MODEL_LOCATION_H

#include "base/arena.h"
#include "base/map.h"
#include "model/model.h"

enum subject_need {
    SUBJECTS_UNUSED,
    /* status.placements came from them, and serves until they are fetched. Only fetching them shows
     * that one was replaced under the same name, so it is worth doing at a resync or a retry. */
    SUBJECTS_TO_VERIFY,
    SUBJECTS_NEEDED,
};

/* Whether to fetch those of `handle->subjects` that are not in the map. `pool` may be NULL. */
enum subject_need location_need(const struct handle *handle, const struct pool *pool);

struct location {
    enum placement_source source;
    struct placements placements;
    struct clusters clusters;
    bool stale;      /* status.placements is there, and no longer right */
    bool incomplete; /* a subject is missing, so there may be more clusters */
    bool unreadable; /* a subject could not be read, so nothing is known */
};

/* The result points into the handle, the subjects and `arena`. */
struct location location_find(const struct handle *handle, const struct map *subjects,
                              struct arena *arena);

/* A bound handle's clusters. Its subjects count only while the handle itself can name none. */
struct clusters location_of_bound(const struct handle *handle, const struct map *subjects,
                                  struct arena *arena);

#endif
