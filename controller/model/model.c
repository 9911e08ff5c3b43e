#include "model/model.h"

#include "base/hash.h"
#include "base/mem.h"
#include "base/text.h"

uint64_t provider_id(const char *namespace, const char *name)
{
    struct object_key key = object_key(namespace, name);
    return hash_bytes(key.text, strlen(key.text));
}

struct subject *subject_absent(enum subject_state state)
{
    struct subject *subject = mem_alloc(sizeof *subject);
    subject->state = state;
    return subject;
}

static const char *const *find(const char *name, const char *const *names, size_t count)
{
    return count > 0 ? bsearch(&name, names, count, sizeof *names, text_compare_pointers) : NULL;
}

struct clusters clusters_of(const char **names, size_t count)
{
    if (count < 2) {
        return (struct clusters){names, count};
    }
    mem_sort(names, count, sizeof *names, text_compare_pointers);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (strcmp(names[i], names[kept - 1]) != 0) {
            names[kept++] = names[i];
        }
    }
    return (struct clusters){names, kept};
}

struct clusters clusters_take(struct map *names, struct arena *arena)
{
    const char **items = arena_array(arena, map_count(names), sizeof *items);
    size_t count = 0;
    MAP_EACH (entry, names) {
        items[count++] = entry.value;
    }
    map_free(names, NULL);
    return clusters_of(items, count);
}

const char *const *clusters_find(struct clusters clusters, const char *name)
{
    return find(name, clusters.items, clusters.count);
}

bool clusters_equal(struct clusters a, struct clusters b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++) {
        equal = strcmp(a.items[i], b.items[i]) == 0;
    }
    return equal;
}

const char *clusters_text(struct clusters clusters, const char *none, struct arena *arena)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < clusters.count; i++) {
        buf_printf(&text, "%s%s", i > 0 ? "," : "", clusters.items[i]);
    }
    return clusters.count > 0 ? arena_copy(arena, buf_slice(&text)) : none;
}

bool placement_equal(const struct placement *a, const struct placement *b)
{
    return text_equal(a->cluster, b->cluster) && text_equal(a->name, b->name) &&
           text_equal(a->namespace, b->namespace);
}

bool placements_equal(struct placements a, struct placements b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && a.items != b.items && i < a.count; i++) {
        equal = placement_equal(&a.items[i], &b.items[i]);
    }
    return equal;
}

bool references_cover(struct references all, struct references some)
{
    for (size_t i = 0; i < some.count; i++) {
        bool found = false;
        for (size_t j = 0; !found && j < all.count; j++) {
            found = text_equal(some.items[i].name, all.items[j].name) &&
                    text_equal(some.items[i].namespace, all.items[j].namespace);
        }
        if (!found) {
            return false;
        }
    }
    return true;
}

int handle_compare_ages(const struct handle *a, const struct handle *b)
{
    int order = COMPARE(a->created, b->created);
    order = order != 0 ? order : text_compare(a->name, b->name);
    return order != 0 ? order : text_compare(a->namespace, b->namespace);
}

bool pool_lists(const struct pool *pool, const struct handle *handle)
{
    return text_equal(pool->namespace, handle->namespace) &&
           find(handle->name, pool->listed, pool->listed_count) != NULL;
}

bool handle_is_unhealthy(const struct handle *handle, const struct pool *pool)
{
    return handle->healthy == CONDITION_FALSE ||
           (pool != NULL && find(handle->name, pool->unhealthy, pool->unhealthy_count) != NULL);
}

bool handle_is_ignored(const struct handle *handle, const struct pool *pool)
{
    return handle->ignored || (pool != NULL && pool->ignored);
}

/* A pass makes thousands of these, for which snprintf is too slow. */
struct object_key object_key(const char *namespace, const char *name)
{
    struct object_key key;
    struct slice first = slice_of(namespace != NULL ? namespace : "");
    struct slice second = slice_of(name != NULL ? name : "");
    first.len = MIN(first.len, sizeof key.text - 2);
    second.len = MIN(second.len, sizeof key.text - 2 - first.len);
    memcpy(key.text, first.data, first.len);
    key.text[first.len] = '/';
    memcpy(key.text + first.len + 1, second.data, second.len);
    key.text[first.len + 1 + second.len] = '\0';
    return key;
}
