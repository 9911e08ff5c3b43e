#include "policy/inventory.h"

#include "base/mem.h"
#include "base/text.h"
#include "model/objects.h"

static const char *text_or_empty(struct arena *arena, const cJSON *object, const char *path)
{
    struct slice text = slice_of(json_text(object, path));
    return text.len <= MODEL_NAME_MAX ? arena_copy(arena, text) : "";
}

static void add_reject(struct inventory *inventory, enum object_kind kind, const cJSON *object,
                       const struct error *error)
{
    *ARRAY_PUSH(&inventory->rejects) = (struct reject){
        .kind = kind,
        .namespace = text_or_empty(&inventory->arena, object, "metadata.namespace"),
        .name = text_or_empty(&inventory->arena, object, "metadata.name"),
        .cause = arena_text(&inventory->arena, error->message),
    };
}

void inventory_add(struct inventory *inventory, enum object_kind kind, const cJSON *object)
{
    struct error error;
    if (kind == KIND_PROVIDER) {
        if (!catalog_add_provider(&inventory->catalog, object, &error)) {
            add_reject(inventory, kind, object, &error);
        }
        return;
    }
    struct map *map = &inventory->subjects;
    void *value = NULL;
    struct resources resources = {0};
    if (kind == KIND_POOL) {
        struct pool *pool = pool_read(object, &error);
        map = &inventory->pools;
        value = pool;
        resources = pool != NULL ? pool->resources : resources;
    } else if (kind == KIND_HANDLE) {
        struct handle *handle = handle_read(object, &error);
        map = &inventory->handles;
        value = handle;
        resources = handle != NULL && !handle->bound ? handle->resources : resources;
    } else {
        value = subject_read(object, &error);
    }
    if (value == NULL) {
        add_reject(inventory, kind, object, &error);
        value = kind == KIND_SUBJECT ? subject_absent(SUBJECT_UNREADABLE) : NULL;
    }
    if (inventory->keep_templates) {
        catalog_add_templates(&inventory->catalog, object, resources);
    }
    struct object_key key =
        object_key(json_text(object, "metadata.namespace"), json_text(object, "metadata.name"));
    free(value != NULL ? map_put(map, slice_of(key.text), value)
                       : map_remove(map, slice_of(key.text)));
}

void inventory_adopt(struct inventory *inventory, struct handle *handle)
{
    if (handle->pool.name != NULL || handle->bound) {
        return;
    }
    const char *first = NULL;
    MAP_EACH (entry, &inventory->pools) {
        const struct pool *pool = entry.value;
        if (pool_lists(pool, handle) && (first == NULL || strcmp(pool->name, first) < 0)) {
            first = pool->name;
        }
    }
    if (first == NULL) {
        return;
    }
    char *name = map_get(&inventory->adopters, slice_of(first));
    if (name == NULL) {
        name = mem_text(first);
        map_put(&inventory->adopters, slice_of(first), name);
    }
    handle->pool = (struct reference){.namespace = handle->namespace, .name = name};
}

void inventory_adopt_all(struct inventory *inventory)
{
    MAP_EACH (entry, &inventory->handles) {
        inventory_adopt(inventory, entry.value);
    }
}

/* How well a handle shows what the pool makes today; 0 for not at all. A claim may have changed the
 * templates of a bound one. */
static int likeness(const struct handle *handle, const struct pool *pool)
{
    bool same_provider = handle->provider == pool->provider;
    if (handle->resources.count == 0 ||
        !(same_provider || text_equal(handle->pool.name, pool->name)) ||
        !text_equal(handle->namespace, pool->namespace)) {
        return 0;
    }
    return 1 + (same_provider ? 2 : 0) + (handle->bound ? 0 : 1);
}

struct resources inventory_pool_resources(const struct inventory *inventory,
                                          const struct pool *pool)
{
    if (pool->provider == 0) {
        return pool->resources;
    }
    const struct handle *best = NULL;
    int best_likeness = 0;
    MAP_EACH (entry, &inventory->handles) {
        const struct handle *handle = entry.value;
        int own = likeness(handle, pool);
        if (own > best_likeness ||
            (best != NULL && own == best_likeness && handle->created > best->created)) {
            best = handle;
            best_likeness = own;
        }
    }
    return best != NULL ? best->resources : pool->resources;
}

/* A handle in its pool, or a pool by itself, which sorts ahead of its handles. */
struct member {
    const struct pool *pool;
    const struct handle *handle;
};

static int compare_names(const char *namespace_a, const char *a, const char *namespace_b,
                         const char *b)
{
    int order = strcmp(namespace_a, namespace_b);
    return order != 0 ? order : strcmp(a, b);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->pool != b->pool) {
        if (a->pool == NULL || b->pool == NULL) {
            return a->pool == NULL ? 1 : -1;
        }
        return compare_names(a->pool->namespace, a->pool->name, b->pool->namespace, b->pool->name);
    }
    if (a->handle == NULL || b->handle == NULL) {
        return (a->handle != NULL) - (b->handle != NULL);
    }
    return compare_names(a->handle->namespace, a->handle->name, b->handle->namespace,
                         b->handle->name);
}

void inventory_fill_pass(const struct inventory *inventory, struct pass *pass)
{
    size_t total = map_count(&inventory->pools) + map_count(&inventory->handles);
    AUTO_FREE struct member *members = mem_array(total, sizeof *members);
    AUTO_FREE const struct handle **handles = mem_array(total, sizeof *handles);
    size_t next = 0;
    MAP_EACH (entry, &inventory->pools) {
        members[next++].pool = entry.value;
    }
    MAP_EACH (entry, &inventory->handles) {
        const struct handle *handle = entry.value;
        struct object_key key = object_key(handle->pool.namespace, handle->pool.name);
        members[next++] = (struct member){map_get(&inventory->pools, slice_of(key.text)), handle};
    }
    mem_sort(members, total, sizeof *members, compare_members);

    for (next = 0; next < total;) {
        const struct pool *pool = members[next].pool;
        size_t count = 0;
        for (; next < total && members[next].pool == pool; next++) {
            if (members[next].handle != NULL) {
                handles[count++] = members[next].handle;
            }
        }
        pass_add_pool(pass, pool, handles, count, &inventory->subjects);
    }
}

void inventory_free(struct inventory *inventory)
{
    map_free(&inventory->pools, free);
    map_free(&inventory->handles, free);
    map_free(&inventory->subjects, free);
    map_free(&inventory->adopters, free);
    catalog_free(&inventory->catalog);
    free(inventory->rejects.items);
    arena_free(&inventory->arena);
    *inventory = (struct inventory){0};
}

const char *object_kind_name(enum object_kind kind)
{
    static const char *const names[] = {
        [KIND_POOL] = "ResourcePool",
        [KIND_HANDLE] = "ResourceHandle",
        [KIND_SUBJECT] = "AnarchySubject",
        [KIND_PROVIDER] = "ResourceProvider",
    };
    return names[kind];
}
