#include "engine/store.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"

struct object_key store_group_key(const struct handle *handle)
{
    return handle->pool.name != NULL ? object_key(handle->pool.namespace, handle->pool.name)
                                     : object_key("", "");
}

const struct pool_group *store_group(const struct store *store, const char *key)
{
    return map_get(&store->groups, slice_of(key));
}

const struct handle *store_handle(const struct store *store, const char *key)
{
    return map_get(&store->inventory.handles, slice_of(key));
}

static struct pool_group *make_group(struct store *store, const char *key)
{
    return map_get_or_add(&store->groups, slice_of(key), sizeof(struct pool_group));
}

static void free_group(void *pointer)
{
    struct pool_group *group = pointer;
    free(group->handles.items);
    free(group);
}

static void drop_group_if_empty(struct store *store, const char *key)
{
    struct pool_group *group = make_group(store, key);
    if (group->pool == NULL && group->handles.count == 0) {
        free_group(map_remove(&store->groups, slice_of(key)));
    }
}

static void index_handle(struct store *store, const struct handle *handle)
{
    struct pool_group *group = make_group(store, store_group_key(handle).text);
    *ARRAY_PUSH(&group->handles) = handle;
}

/* The group's last handle takes its place, so a version that was just added keeps the order. */
static void unindex_handle(struct store *store, const struct handle *handle)
{
    struct object_key key = store_group_key(handle);
    struct pool_group *group = make_group(store, key.text);
    for (size_t i = 0; i < group->handles.count; i++) {
        if (group->handles.items[i] == handle) {
            group->handles.items[i] = group->handles.items[--group->handles.count];
            break;
        }
    }
    drop_group_if_empty(store, key.text);
}

void store_free(struct store *store)
{
    map_free(&store->groups, free_group);
    map_free(&store->malformed, free);
    inventory_free(&store->inventory);
}

static void *swap(struct map *map, const char *key, void *fresh)
{
    return fresh != NULL ? map_put(map, slice_of(key), fresh) : map_remove(map, slice_of(key));
}

struct handle *store_swap_handle(struct store *store, const char *key, struct handle *fresh)
{
    struct handle *old = swap(&store->inventory.handles, key, fresh);
    if (fresh != NULL) {
        inventory_adopt(&store->inventory, fresh);
        index_handle(store, fresh);
    }
    if (old != NULL) {
        unindex_handle(store, old);
    }
    return old;
}

/* For the handles with no pool that came before their entry in its status. */
static void adopt_listed(struct store *store, const struct pool *pool)
{
    for (size_t i = 0; i < pool->listed_count; i++) {
        struct object_key key = object_key(pool->namespace, pool->listed[i]);
        struct handle *handle = map_get(&store->inventory.handles, slice_of(key.text));
        if (handle != NULL && handle->pool.name == NULL && !handle->bound) {
            unindex_handle(store, handle);
            inventory_adopt(&store->inventory, handle);
            index_handle(store, handle);
        }
    }
}

struct pool *store_swap_pool(struct store *store, const char *key, struct pool *fresh)
{
    make_group(store, key)->pool = fresh;
    drop_group_if_empty(store, key);
    struct pool *old = swap(&store->inventory.pools, key, fresh);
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
