#include "base/map.h"

#include "base/hash.h"

struct map_entry {
    UT_hash_handle hh;
    void *value;
    char key[];
};

static struct map_entry *find(const struct map *map, struct slice key)
{
    struct map_entry *entry;
    HASH_FIND(hh, map->entries, key.len > 0 ? key.data : "", key.len, entry);
    return entry;
}

void *map_get(const struct map *map, struct slice key)
{
    const struct map_entry *entry = find(map, key);
    return entry != NULL ? entry->value : NULL;
}

void *map_put(struct map *map, struct slice key, void *value)
{
    struct map_entry *entry = find(map, key);
    if (entry == NULL) {
        entry = mem_alloc(sizeof *entry + key.len + 1);
        if (key.len > 0) {
            memcpy(entry->key, key.data, key.len);
        }
        HASH_ADD_KEYPTR(hh, map->entries, entry->key, key.len, entry);
    }
    void *replaced = entry->value;
    entry->value = value;
    return replaced;
}

void *map_get_or_add(struct map *map, struct slice key, size_t size)
{
    void *value = map_get(map, key);
    if (value == NULL) {
        value = mem_alloc(size);
        map_put(map, key, value);
    }
    return value;
}

void *map_remove(struct map *map, struct slice key)
{
    struct map_entry *entry = find(map, key);
    if (entry == NULL) {
        return NULL;
    }
    void *value = entry->value;
    HASH_DELETE(hh, map->entries, entry);
    free(entry);
    return value;
}

size_t map_count(const struct map *map)
{
    return HASH_COUNT(map->entries);
}

void map_free(struct map *map, void (*free_value)(void *))
{
    struct map_entry *entry = map->entries;
    HASH_CLEAR(hh, map->entries);
    while (entry != NULL) {
        struct map_entry *next = entry->hh.next;
        if (free_value != NULL) {
            free_value(entry->value);
        }
        free(entry);
        entry = next;
    }
}

bool map_advance(struct map_cursor *cursor)
{
    struct map_entry *entry = cursor->next;
    if (entry == NULL) {
        return false;
    }
    *cursor = (struct map_cursor){entry->key, entry->value, entry->hh.next};
    return true;
}
