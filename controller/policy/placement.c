#include "policy/placement.h"

#include "policy/lists.h"

/* Where status.placements came from, or SOURCE_NONE if there is none that still applies. */
static enum placement_source cache_origin(const struct handle *handle)
{
    if (handle->cached.count == 0 || !references_cover(handle->subjects, handle->record.subjects)) {
        return SOURCE_NONE;
    }
    return handle->record.source != SOURCE_NONE ? handle->record.source : SOURCE_STATUS;
}

enum subject_need placement_need(const struct handle *handle, const struct pool *pool)
{
    if (pool == NULL || handle->bound || handle->deleting || handle->subjects.count == 0 ||
        handle->record.state == RECORD_LATER || handle_is_unhealthy(handle, pool)) {
        return SUBJECTS_UNUSED;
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

/* What a handle's subjects say between them. */
struct testimony {
    struct placements placements;
    bool unfetched, missing, unreadable;
};

static void add_placements(struct testimony *testimony, struct placements more, struct arena *arena)
{
    struct placements known = testimony->placements;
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
    testimony->placements = (struct placements){items, count};
}

static struct testimony ask_subjects(const struct handle *handle, const struct map *subjects,
                                     struct arena *arena)
{
    struct testimony testimony = {0};
    for (size_t i = 0; i < handle->subjects.count && !testimony.unreadable; i++) {
        const struct reference *reference = &handle->subjects.items[i];
        struct object_key key = object_key(reference->namespace, reference->name);
        const struct subject *subject = map_get(subjects, slice_of(key.text));
        if (subject == NULL) {
            testimony.unfetched = true;
        } else if (subject->state == SUBJECT_MISSING) {
            testimony.missing = true;
        } else {
            add_placements(&testimony, subject->placements, arena);
            /* We could not read back a longer status.placements. */
            testimony.unreadable =
                subject->state == SUBJECT_UNREADABLE || testimony.placements.count > MODEL_LIST_MAX;
        }
    }
    return testimony;
}

static struct location find_uncached(const struct handle *handle, const struct map *subjects,
                                     struct arena *arena)
{
    if (handle->provisioned.count > 0) {
        return (struct location){.source = SOURCE_PROVISION_DATA,
                                 .placements = handle->provisioned};
    }
    struct testimony testimony = ask_subjects(handle, subjects, arena);
    if (testimony.unreadable) {
        return (struct location){.unreadable = true};
    }
    return (struct location){
        .source = testimony.placements.count > 0 ? SOURCE_SUBJECTS : SOURCE_NONE,
        .placements = testimony.placements,
        .incomplete = testimony.unfetched || testimony.missing,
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
        struct testimony testimony = ask_subjects(handle, subjects, arena);
        if (testimony.unfetched || testimony.missing || testimony.unreadable) {
            location.incomplete = testimony.missing || testimony.unreadable;
        } else if (testimony.placements.count == 0) {
            return find_uncached(handle, subjects, arena);
        } else if (!placements_equal(testimony.placements, handle->cached)) {
            return (struct location){.source = SOURCE_SUBJECTS, .placements = testimony.placements};
        }
    }
    return location;
}

struct location placement_find(const struct handle *handle, const struct map *subjects,
                               struct arena *arena)
{
    enum placement_source origin = cache_origin(handle);
    struct location location = origin == SOURCE_NONE ? find_uncached(handle, subjects, arena)
                                                     : find_cached(handle, origin, subjects, arena);
    location.stale = handle->cached.count > 0 && location.source != SOURCE_STATUS;

    size_t count = location.placements.count;
    if (count == 1) {
        location.clusters = (struct clusters){&location.placements.items[0].cluster, 1};
    } else if (count > 1) {
        const char **names = arena_array(arena, count, sizeof *names);
        for (size_t i = 0; i < count; i++) {
            names[i] = location.placements.items[i].cluster;
        }
        location.clusters = clusters_of(names, count);
    }
    return location;
}
