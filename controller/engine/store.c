#include "engine/store.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"

struct object_key store_handle_key(const struct handle *handle)
{
    return object_key(handle->namespace, handle->name);
}

struct object_key store_slot_key(const struct handle *handle)
{
    return handle->pool.name != NULL ? object_key(handle->pool.namespace, handle->pool.name)
                                     : object_key("", "");
}

struct slot *store_slot(const struct store *store, const char *key)
{
    return map_get(&store->slots, slice_of(key));
}

const struct handle *store_handle(const struct store *store, const char *key)
{
    return map_get(&store->fleet->handles, slice_of(key));
}

static struct slot *make_slot(struct store *store, const char *key)
{
    struct slot *slot = store_slot(store, key);
    if (slot == NULL) {
        slot = mem_alloc(sizeof *slot);
        map_put(&store->slots, slice_of(key), slot);
    }
    return slot;
}

static void free_slot(void *pointer)
{
    struct slot *slot = pointer;
    map_free(&slot->handles, NULL);
    free(slot);
}

static void drop_slot_if_empty(struct store *store, const char *key)
{
    struct slot *slot = make_slot(store, key);
    if (slot->pool == NULL && map_count(&slot->handles) == 0) {
        free_slot(map_remove(&store->slots, slice_of(key)));
    }
}

static void index_handle(struct store *store, const char *key, struct handle *handle)
{
    map_put(&make_slot(store, store_slot_key(handle).text)->handles, slice_of(key), handle);
}

void store_open(struct store *store, struct fleet *fleet)
{
    *store = (struct store){.fleet = fleet};
    MAP_EACH (pool, &fleet->pools) {
        make_slot(store, pool.key)->pool = pool.value;
    }
    MAP_EACH (handle, &fleet->handles) {
        fleet_adopt(fleet, handle.value);
        index_handle(store, handle.key, handle.value);
    }
}

static void free_versions(void *versions)
{
    if (versions != NULL) {
        map_free(versions, NULL);
        free(versions);
    }
}

void store_close(struct store *store)
{
    map_free(&store->slots, free_slot);
    map_free(&store->superseded, free_versions);
    map_free(&store->malformed, free);
}

static void *swap(struct map *map, const char *key, void *fresh)
{
    return fresh != NULL ? map_put(map, slice_of(key), fresh) : map_remove(map, slice_of(key));
}

struct handle *store_swap_handle(struct store *store, const char *key, struct handle *fresh)
{
    struct handle *old = swap(&store->fleet->handles, key, fresh);
    if (fresh != NULL) {
        fleet_adopt(store->fleet, fresh);
        index_handle(store, key, fresh);
    }
    if (old != NULL) {
        struct object_key former = store_slot_key(old);
        if (fresh == NULL || !text_equal(former.text, store_slot_key(fresh).text)) {
            map_remove(&make_slot(store, former.text)->handles, slice_of(key));
            drop_slot_if_empty(store, former.text);
        }
    }
    return old;
}

/* For the handles with no pool that came before their entry in its status. */
static void adopt_listed(struct store *store, const struct pool *pool)
{
    for (size_t i = 0; i < pool->listed_count; i++) {
        struct object_key key = object_key(pool->namespace, pool->listed[i]);
        struct handle *handle = map_get(&store->fleet->handles, slice_of(key.text));
        if (handle != NULL && handle->pool.name == NULL && !handle->bound) {
            struct object_key former = store_slot_key(handle);
            map_remove(&make_slot(store, former.text)->handles, slice_of(key.text));
            fleet_adopt(store->fleet, handle);
            index_handle(store, key.text, handle);
            drop_slot_if_empty(store, former.text);
        }
    }
}

struct pool *store_swap_pool(struct store *store, const char *key, struct pool *fresh)
{
    make_slot(store, key)->pool = fresh;
    drop_slot_if_empty(store, key);
    struct pool *old = swap(&store->fleet->pools, key, fresh);
    if (fresh != NULL) {
        adopt_listed(store, fresh);
    }
    return old;
}

void store_log_malformed(enum object_kind kind, const char *key, const char *cause)
{
    log_warn("skipping a malformed object", LOG_TEXT("kind", object_kind_name(kind)),
             LOG_TEXT("name", key), LOG_TEXT("error", cause));
}

void store_note_malformed(struct store *store, enum object_kind kind, const char *key,
                          const char *cause)
{
    AUTO_FREE char *name = mem_format("%s %s", object_kind_name(kind), key);
    AUTO_FREE char *logged = swap(&store->malformed, name, mem_text(cause));
    if (cause != NULL && !text_equal(cause, logged)) {
        store_log_malformed(kind, key, cause);
    }
}

void store_supersede(struct store *store, const char *key, const char *version)
{
    struct map *versions = map_get(&store->superseded, slice_of(key));
    if (versions == NULL) {
        versions = mem_alloc(sizeof *versions);
        map_put(&store->superseded, slice_of(key), versions);
    }
    map_put(versions, slice_of(version), versions);
}

bool store_is_news(struct store *store, const char *key, const char *version)
{
    const struct map *versions = map_get(&store->superseded, slice_of(key));
    if (version != NULL && versions != NULL && map_get(versions, slice_of(version)) != NULL) {
        return false;
    }
    free_versions(map_remove(&store->superseded, slice_of(key)));
    const struct handle *known = store_handle(store, key);
    return version == NULL || known == NULL || !text_equal(known->resource_version, version);
}
