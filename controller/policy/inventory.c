#include "policy/inventory.h"

#include "base/mem.h"
#include "base/text.h"
#include "model/objects.h"

const struct pool_group *inventory_group(const struct inventory *inventory,
                                         const struct handle *handle)
{
    return map_get(&inventory->groups, slice_of(handle_pool_key(handle).text));
}

const struct handle *inventory_handle(const struct inventory *inventory, const char *key)
{
    return map_get(&inventory->handles, slice_of(key));
}

static struct pool_group *make_group(struct inventory *inventory, const char *key)
{
    return map_get_or_add(&inventory->groups, slice_of(key), sizeof(struct pool_group));
}

static void free_group(void *pointer)
{
    struct pool_group *group = pointer;
    free(group->handles.items);
    free(group);
}

static void drop_group_if_empty(struct inventory *inventory, const char *key)
{
    struct pool_group *group = make_group(inventory, key);
    if (group->pool == NULL && group->handles.count == 0) {
        free_group(map_remove(&inventory->groups, slice_of(key)));
    }
}

static void adopt(struct inventory *inventory, struct handle *handle)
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

static void index_handle(struct inventory *inventory, struct handle *handle)
{
    adopt(inventory, handle);
    struct pool_group *group = make_group(inventory, handle_pool_key(handle).text);
    *ARRAY_PUSH(&group->handles) = handle;
}

/* The group's last handle takes its place, so a version that was just added keeps the order. */
static void unindex_handle(struct inventory *inventory, const struct handle *handle)
{
    struct object_key key = handle_pool_key(handle);
    struct pool_group *group = make_group(inventory, key.text);
    for (size_t i = 0; i < group->handles.count; i++) {
        if (group->handles.items[i] == handle) {
            group->handles.items[i] = group->handles.items[--group->handles.count];
            break;
        }
    }
    drop_group_if_empty(inventory, key.text);
}

static void *swap(struct map *map, const char *key, void *fresh)
{
    return fresh != NULL ? map_put(map, slice_of(key), fresh) : map_remove(map, slice_of(key));
}

struct handle *inventory_swap_handle(struct inventory *inventory, const char *key,
                                     struct handle *fresh)
{
    struct handle *old = swap(&inventory->handles, key, fresh);
    if (fresh != NULL) {
        index_handle(inventory, fresh);
    }
    if (old != NULL) {
        unindex_handle(inventory, old);
    }
    return old;
}

/* For the handles with no pool that came before their entry in its status. */
static void adopt_listed(struct inventory *inventory, const struct pool *pool)
{
    for (size_t i = 0; i < pool->listed_count; i++) {
        struct object_key key = object_key(pool->namespace, pool->listed[i]);
        struct handle *handle = map_get(&inventory->handles, slice_of(key.text));
        if (handle != NULL && handle->pool.name == NULL && !handle->bound) {
            unindex_handle(inventory, handle);
            index_handle(inventory, handle);
        }
    }
}

struct pool *inventory_swap_pool(struct inventory *inventory, const char *key, struct pool *fresh)
{
    make_group(inventory, key)->pool = fresh;
    drop_group_if_empty(inventory, key);
    struct pool *old = swap(&inventory->pools, key, fresh);
    if (fresh != NULL) {
        adopt_listed(inventory, fresh);
    }
    return old;
}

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
    struct object_key key = object_key_of(object);
    struct error error;
    struct resources resources = {0};
    bool is_read = false;
    if (kind == KIND_POOL) {
        struct pool *pool = pool_read(object, &error);
        is_read = pool != NULL;
        resources = is_read ? pool->resources : resources;
        free(inventory_swap_pool(inventory, key.text, pool));
    } else if (kind == KIND_HANDLE) {
        struct handle *handle = handle_read(object, &error);
        is_read = handle != NULL;
        resources = is_read && !handle->bound ? handle->resources : resources;
        free(inventory_swap_handle(inventory, key.text, handle));
    } else if (kind == KIND_SUBJECT) {
        struct subject *subject = subject_read(object, &error);
        is_read = subject != NULL;
        free(swap(&inventory->subjects, key.text,
                  is_read ? subject : subject_absent(SUBJECT_UNREADABLE)));
    } else {
        is_read = catalog_add_provider(&inventory->catalog, object, &error);
    }
    if (!is_read) {
        add_reject(inventory, kind, object, &error);
    } else if (inventory->keep_templates) {
        catalog_add_templates(&inventory->catalog, object, resources);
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

static int compare_handles(const void *left, const void *right)
{
    const struct handle *a = *(const struct handle *const *)left;
    const struct handle *b = *(const struct handle *const *)right;
    int order = strcmp(a->namespace, b->namespace);
    return order != 0 ? order : strcmp(a->name, b->name);
}

/* Those with no pool come last, and are all equal. */
static int compare_groups(const void *left, const void *right)
{
    const struct pool *a = (*(const struct pool_group *const *)left)->pool;
    const struct pool *b = (*(const struct pool_group *const *)right)->pool;
    if (a == NULL || b == NULL) {
        return COMPARE(a == NULL, b == NULL);
    }
    int order = strcmp(a->namespace, b->namespace);
    return order != 0 ? order : strcmp(a->name, b->name);
}

void inventory_fill_pass(const struct inventory *inventory, struct pass *pass)
{
    AUTO_FREE const struct pool_group **groups =
        mem_array(map_count(&inventory->groups), sizeof *groups);
    AUTO_FREE const struct handle **handles =
        mem_array(map_count(&inventory->handles), sizeof *handles);
    size_t total = 0;
    MAP_EACH (entry, &inventory->groups) {
        groups[total++] = entry.value;
    }
    mem_sort(groups, total, sizeof *groups, compare_groups);
    for (size_t next = 0; next < total;) {
        const struct pool *pool = groups[next]->pool;
        size_t count = 0;
        for (; next < total && groups[next]->pool == pool; next++) {
            for (size_t i = 0; i < groups[next]->handles.count; i++) {
                handles[count++] = groups[next]->handles.items[i];
            }
        }
        mem_sort(handles, count, sizeof *handles, compare_handles);
        pass_add_pool(pass, pool, handles, count, &inventory->subjects);
    }
}

void inventory_free(struct inventory *inventory)
{
    map_free(&inventory->pools, free);
    map_free(&inventory->groups, free_group);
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
