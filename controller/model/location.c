#include "model/location.h"

/* Where status.placements came from, or SOURCE_NONE if there is none that still applies. */
static enum placement_source cache_origin(const struct handle *handle)
{
    if (handle->cached.count == 0 || !references_cover(handle->subjects, handle->record.subjects)) {
        return SOURCE_NONE;
    }
    return handle->record.source != SOURCE_NONE ? handle->record.source : SOURCE_STATUS;
}

/* Whether what the handle itself says may be only one of its clusters. */
static bool may_hide_clusters(const struct handle *handle)
{
    return handle->subjects.count > 1 && cache_origin(handle) != SOURCE_SUBJECTS;
}

/* As when it was made on demand, and is still being provisioned. */
static bool only_subjects_know(const struct handle *handle)
{
    return handle->subjects.count > 0 && handle->record.clusters.count == 0 &&
           handle->cached.count == 0 && !handle->is_provisioned;
}

enum subject_need location_need(const struct handle *handle, const struct pool *pool)
{
    if (handle->bound) {
        /* No pass waits for them, so that a bound handle never holds up a score. */
        return !handle->deleting && only_subjects_know(handle) ? SUBJECTS_TO_VERIFY
                                                               : SUBJECTS_UNUSED;
    }
    if (pool == NULL || handle->deleting || handle->subjects.count == 0 ||
        handle->record.state == RECORD_LATER || handle_is_unhealthy(handle, pool) ||
        handle_is_ignored(handle, pool)) {
        return SUBJECTS_UNUSED;
    }
    if (may_hide_clusters(handle)) {
        return SUBJECTS_NEEDED;
    }
    switch (cache_origin(handle)) {
    case SOURCE_NONE:
        return handle->provisioned.count > 0 ? SUBJECTS_UNUSED : SUBJECTS_NEEDED;
    case SOURCE_SUBJECTS:
        return references_cover(handle->record.subjects, handle->subjects) ? SUBJECTS_TO_VERIFY
                                                                           : SUBJECTS_NEEDED;
    default:
        return SUBJECTS_UNUSED;
    }
}

/* What all of a handle's subjects say, taken together. */
struct subject_findings {
    struct placements placements;
    bool unfetched, missing, unreadable;
};

static void add_placements(struct subject_findings *found, struct placements more,
                           struct arena *arena)
{
    struct placements known = found->placements;
    struct placement *items = arena_array(arena, known.count + more.count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < known.count + more.count; i++) {
        const struct placement *next =
            i < known.count ? &known.items[i] : &more.items[i - known.count];
        bool repeated = false;
        for (size_t j = 0; i >= known.count && !repeated && j < count; j++) {
            repeated = placement_equal(next, &items[j]);
        }
        if (!repeated) {
            items[count++] = *next;
        }
    }
    found->placements = (struct placements){items, count};
}

static struct subject_findings ask_subjects(const struct handle *handle, const struct map *subjects,
                                            struct arena *arena)
{
    struct subject_findings found = {0};
    for (size_t i = 0; i < handle->subjects.count && !found.unreadable; i++) {
        const struct reference *reference = &handle->subjects.items[i];
        struct object_key key = object_key(reference->namespace, reference->name);
        const struct subject *subject = map_get(subjects, slice_of(key.text));
        if (subject == NULL) {
            found.unfetched = true;
        } else if (subject->state == SUBJECT_MISSING) {
            found.missing = true;
        } else {
            add_placements(&found, subject->placements, arena);
            /* We could not read back a longer status.placements. */
            found.unreadable =
                subject->state == SUBJECT_UNREADABLE || found.placements.count > MODEL_LIST_MAX;
        }
    }
    return found;
}

static struct location find_uncached(const struct handle *handle, const struct map *subjects,
                                     struct arena *arena)
{
    if (handle->provisioned.count > 0) {
        return (struct location){.source = SOURCE_PROVISION_DATA,
                                 .placements = handle->provisioned};
    }
    struct subject_findings found = ask_subjects(handle, subjects, arena);
    if (found.unreadable) {
        return (struct location){.unreadable = true};
    }
    return (struct location){
        .source = found.placements.count > 0 ? SOURCE_SUBJECTS : SOURCE_NONE,
        .placements = found.placements,
        .incomplete = found.unfetched || found.missing,
    };
}

/* A cache that we filled serves only while its source does not contradict it. */
static struct location find_cached(const struct handle *handle, enum placement_source origin,
                                   const struct map *subjects, struct arena *arena)
{
    struct location location = {.source = SOURCE_STATUS, .placements = handle->cached};
    if (origin == SOURCE_PROVISION_DATA && handle->provisioned.count > 0 &&
        !placements_equal(handle->provisioned, handle->cached)) {
        return find_uncached(handle, subjects, arena);
    }
    if (origin == SOURCE_SUBJECTS) {
        struct subject_findings found = ask_subjects(handle, subjects, arena);
        if (found.unfetched || found.missing || found.unreadable) {
            location.incomplete = found.missing || found.unreadable;
        } else if (found.placements.count == 0) {
            return find_uncached(handle, subjects, arena);
        } else if (!placements_equal(found.placements, handle->cached)) {
            return (struct location){.source = SOURCE_SUBJECTS, .placements = found.placements};
        }
    }
    return location;
}

static struct clusters clusters_in(struct placements placements, struct arena *arena)
{
    if (placements.count == 1) {
        return (struct clusters){&placements.items[0].cluster, 1};
    }
    const char **names = arena_array(arena, placements.count, sizeof *names);
    for (size_t i = 0; i < placements.count; i++) {
        names[i] = placements.items[i].cluster;
    }
    return clusters_of(names, placements.count);
}

/* Checks `own`, which the handle itself gave, against its subjects. */
static struct location find_hidden(const struct handle *handle, struct location own,
                                   const struct map *subjects, struct arena *arena)
{
    struct subject_findings found = ask_subjects(handle, subjects, arena);
    own.incomplete = found.unfetched || found.missing;
    if (own.incomplete) {
        /* Some subjects are not there to ask, so use every cluster that anything names. */
        add_placements(&found, own.placements, arena);
        add_placements(&found, handle->provisioned, arena);
    }
    if (found.unreadable || found.placements.count > MODEL_LIST_MAX) {
        return (struct location){.unreadable = true};
    }
    if (found.placements.count > 0) {
        own.clusters = clusters_in(found.placements, arena);
        if (!own.incomplete) {
            own.source = SOURCE_SUBJECTS;
            own.placements = found.placements;
        }
    }
    return own;
}

struct location location_find(const struct handle *handle, const struct map *subjects,
                              struct arena *arena)
{
    enum placement_source origin = cache_origin(handle);
    struct location location = origin == SOURCE_NONE ? find_uncached(handle, subjects, arena)
                                                     : find_cached(handle, origin, subjects, arena);
    location.clusters = clusters_in(location.placements, arena);
    if (may_hide_clusters(handle)) {
        location = find_hidden(handle, location, subjects, arena);
    }
    /* A handle that we never scored keeps its status.placements, right or wrong. */
    location.stale = handle->record.state == RECORD_PRESENT && handle->cached.count > 0 &&
                     !placements_equal(location.placements, handle->cached);
    return location;
}

struct clusters location_of_bound(const struct handle *handle, const struct map *subjects,
                                  struct arena *arena)
{
    if (only_subjects_know(handle)) {
        return clusters_in(ask_subjects(handle, subjects, arena).placements, arena);
    }
    if (handle->record.clusters.count > 0) {
        return handle->record.clusters;
    }
    return clusters_in(handle->cached.count > 0 ? handle->cached : handle->provisioned, arena);
}
