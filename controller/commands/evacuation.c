#include "commands/evacuation.h"

#include "base/mem.h"
#include "model/line.h"

/* A handle with no status.ready is new, or else its provider has no readiness check. */
#define NEW_HANDLE_AGE MINUTE

static bool is_available(const struct handle *handle)
{
    return !handle->bound && !handle->deleting;
}

static size_t count_available(const struct pool_group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->handles.count; i++) {
        count += is_available(group->handles.items[i]);
    }
    return count;
}

static bool is_ready(const struct handle *handle, nanos wall)
{
    return line_admits(handle, wall) &&
           (handle->ready == CONDITION_TRUE ||
            (handle->ready == CONDITION_UNKNOWN && wall - handle->created > NEW_HANDLE_AGE));
}

bool evacuation_covers(const struct handle *handle, const struct map *subjects, const char *cluster)
{
    AUTO_ARENA struct arena arena = {0};
    return is_available(handle) &&
           clusters_find(location_find(handle, subjects, &arena).clusters, cluster) != NULL;
}

bool evacuation_spares(const struct handle *handle, const struct pool *pool)
{
    return handle_is_ignored(handle, pool) || (pool == NULL && handle->pool.name != NULL);
}

/* So that the handle which Poolboy would bind next is the last to go. */
static int last_in_line_first(const void *left, const void *right)
{
    const struct handle *a = ((const struct evacuee *)left)->handle;
    const struct handle *b = ((const struct evacuee *)right)->handle;
    int order = strcmp(handle_pool_key(a).text, handle_pool_key(b).text);
    return order != 0 ? order
                      : line_compare(&(struct line_entry){.handle = b, .score = b->score.value},
                                     &(struct line_entry){.handle = a, .score = a->score.value});
}

/* `available` is the size of its pool, which loses the handle unless it is spared. */
static enum fate fate_of(const struct evacuee *evacuee, size_t *available)
{
    if (evacuation_spares(evacuee->handle, evacuee->pool)) {
        return handle_is_ignored(evacuee->handle, evacuee->pool) ? FATE_IGNORED : FATE_UNKNOWN_POOL;
    }
    if (evacuee->pool == NULL) {
        return FATE_NO_POOL;
    }
    return (*available)-- > evacuee->pool->min_available ? FATE_SURPLUS : FATE_REPLACED;
}

struct evacuation evacuation_of(const struct inventory *inventory, const char *cluster,
                                struct arena *arena)
{
    struct evacuation found = {
        .items = arena_array(arena, map_count(&inventory->handles), sizeof *found.items)};
    MAP_EACH (entry, &inventory->handles) {
        const struct handle *handle = entry.value;
        if (is_available(handle)) {
            found.unknown += location_find(handle, &inventory->subjects, arena).unreadable;
        }
        if (evacuation_covers(handle, &inventory->subjects, cluster)) {
            found.items[found.count++] = (struct evacuee){
                .handle = handle, .pool = inventory_group(inventory, handle)->pool};
        } else if (handle->bound && !handle->deleting &&
                   clusters_find(location_of_bound(handle, &inventory->subjects, arena), cluster) !=
                       NULL) {
            found.bound++;
            found.endless += handle->expires == 0;
            found.bound_until = MAX(found.bound_until, handle->expires);
        }
    }
    for (size_t i = 0; i < inventory->rejects.count; i++) {
        found.unknown += inventory->rejects.items[i].kind == KIND_HANDLE;
    }
    mem_sort(found.items, found.count, sizeof *found.items, last_in_line_first);
    size_t available = 0;
    for (struct evacuee *item = found.items; item < found.items + found.count; item++) {
        if (item == found.items || item->pool != item[-1].pool) {
            available = count_available(inventory_group(inventory, item->handle));
        }
        item->fate = fate_of(item, &available);
    }
    return found;
}

enum turn evacuation_turn(const struct handle *handle, const struct pool_group *group, nanos wall)
{
    size_t wanted = group->pool != NULL ? group->pool->min_available : 0;
    size_t ready = 0;
    size_t coming = 0;
    for (size_t i = 0; i < group->handles.count; i++) {
        const struct handle *other = group->handles.items[i];
        ready += is_ready(other, wall);
        coming += line_admits(other, wall) && !is_ready(other, wall);
    }
    if (wanted == 0 || !is_ready(handle, wall) || ready > MAX(wanted / 2, 1)) {
        return TURN_NOW;
    }
    if (coming > 0) {
        return TURN_REFILLING;
    }
    return count_available(group) < wanted ? TURN_SHORT : TURN_NEVER;
}
