#include "policy/fleet.h"

#include "base/mem.h"
#include "base/text.h"

static const char *text_or_empty(struct arena *arena, const cJSON *object, const char *path)
{
    struct slice text = slice_of(json_text(object, path));
    return text.len <= MODEL_NAME_MAX ? arena_copy(arena, text) : "";
}

void fleet_add(struct fleet *fleet, enum object_kind kind, const cJSON *object)
{
    struct error error;
    struct map *map = NULL;
    void *value = NULL;
    if (kind == KIND_POOL) {
        map = &fleet->pools;
        value = pool_read(object, &error);
    } else if (kind == KIND_HANDLE) {
        map = &fleet->handles;
        value = handle_read(object, &error);
    } else {
        map = &fleet->subjects;
        value = subject_read(object, &error);
    }
    if (value == NULL) {
        *ARRAY_PUSH(&fleet->rejects) = (struct reject){
            .kind = kind,
            .namespace = text_or_empty(&fleet->arena, object, "metadata.namespace"),
            .name = text_or_empty(&fleet->arena, object, "metadata.name"),
            .cause = arena_text(&fleet->arena, error.message),
        };
        value = kind == KIND_SUBJECT ? subject_absent(SUBJECT_UNREADABLE) : NULL;
    }
    struct object_key key =
        object_key(json_text(object, "metadata.namespace"), json_text(object, "metadata.name"));
    free(value != NULL ? map_put(map, slice_of(key.text), value)
                       : map_remove(map, slice_of(key.text)));
}

void fleet_adopt(struct fleet *fleet, struct handle *handle)
{
    if (handle->pool.name != NULL || handle->bound) {
        return;
    }
    const char *first = NULL;
    MAP_EACH (entry, &fleet->pools) {
        const struct pool *pool = entry.value;
        if (pool_lists(pool, handle) && (first == NULL || strcmp(pool->name, first) < 0)) {
            first = pool->name;
        }
    }
    if (first == NULL) {
        return;
    }
    char *name = map_get(&fleet->adopters, slice_of(first));
    if (name == NULL) {
        name = mem_text(first);
        map_put(&fleet->adopters, slice_of(first), name);
    }
    handle->pool = (struct reference){.namespace = handle->namespace, .name = name};
}

void fleet_adopt_all(struct fleet *fleet)
{
    MAP_EACH (entry, &fleet->handles) {
        fleet_adopt(fleet, entry.value);
    }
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

void fleet_fill_pass(const struct fleet *fleet, struct pass *pass)
{
    size_t total = map_count(&fleet->pools) + map_count(&fleet->handles);
    AUTO_FREE struct member *members = mem_array(total, sizeof *members);
    AUTO_FREE const struct handle **handles = mem_array(total, sizeof *handles);
    size_t next = 0;
    MAP_EACH (entry, &fleet->pools) {
        members[next++].pool = entry.value;
    }
    MAP_EACH (entry, &fleet->handles) {
        const struct handle *handle = entry.value;
        struct object_key key = object_key(handle->pool.namespace, handle->pool.name);
        members[next++] = (struct member){map_get(&fleet->pools, slice_of(key.text)), handle};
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
        pass_add_pool(pass, pool, handles, count, &fleet->subjects);
    }
}

void fleet_free(struct fleet *fleet)
{
    map_free(&fleet->pools, free);
    map_free(&fleet->handles, free);
    map_free(&fleet->subjects, free);
    map_free(&fleet->adopters, free);
    free(fleet->rejects.items);
    arena_free(&fleet->arena);
    *fleet = (struct fleet){0};
}

const char *object_kind_name(enum object_kind kind)
{
    static const char *const names[] = {
        [KIND_POOL] = "ResourcePool",
        [KIND_HANDLE] = "ResourceHandle",
        [KIND_SUBJECT] = "AnarchySubject",
    };
    return names[kind];
}
