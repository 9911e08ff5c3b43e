#include "cache/store.h"

#include "base/mem.h"

/* The table's node and bucket, a place in each array, and malloc's headers. */
#define BOOKKEEPING_BYTES 192

size_t store_cost(const struct answer *answer)
{
    return answer->size + answer->key.len + sizeof(struct store_entry) + BOOKKEEPING_BYTES;
}

static void heap_set(struct store *store, size_t index, struct store_entry *entry)
{
    store->heap.items[index] = entry;
    entry->heap_index = index;
}

/* Moves an entry up or down to where its time belongs. */
static void heap_fix(struct store *store, struct store_entry *entry)
{
    struct store_entry **heap = store->heap.items;
    size_t at = entry->heap_index;
    while (at > 0 && heap[(at - 1) / 2]->seen_used_at > entry->seen_used_at) {
        heap_set(store, at, heap[(at - 1) / 2]);
        at = (at - 1) / 2;
    }
    for (size_t child = 2 * at + 1; child < store->heap.count; child = 2 * at + 1) {
        if (child + 1 < store->heap.count &&
            heap[child + 1]->seen_used_at < heap[child]->seen_used_at) {
            child++;
        }
        if (heap[child]->seen_used_at >= entry->seen_used_at) {
            break;
        }
        heap_set(store, at, heap[child]);
        at = child;
    }
    heap_set(store, at, entry);
}

struct store_entry *store_find(const struct store *store, struct slice key)
{
    return map_get(&store->by_key, key);
}

static struct store_entry *add_entry(struct store *store, struct slice key)
{
    struct store_entry *entry = mem_alloc(sizeof *entry);
    map_put(&store->by_key, key, entry);
    entry->heap_index = store->heap.count;
    *ARRAY_PUSH(&store->heap) = entry;
    if (store->free_slots.count > 0) {
        entry->slot = store->free_slots.items[--store->free_slots.count];
        store->slots.items[entry->slot] = entry;
    } else {
        entry->slot = store->slots.count;
        *ARRAY_PUSH(&store->slots) = entry;
    }
    return entry;
}

static void release_answer(struct store *store, struct answer *answer)
{
    store->bytes -= store_cost(answer);
    answer->is_cached = false;
    answer_release(answer);
}

void store_remove(struct store *store, struct store_entry *entry)
{
    struct store_entry *last = store->heap.items[--store->heap.count];
    if (last != entry) {
        last->heap_index = entry->heap_index;
        heap_fix(store, last);
    }
    store->slots.items[entry->slot] = NULL;
    *ARRAY_PUSH(&store->free_slots) = entry->slot;
    map_remove(&store->by_key, entry->answer->key);
    release_answer(store, entry->answer);
    free(entry);
}

static struct store_entry *least_recently_used(struct store *store)
{
    for (;;) {
        struct store_entry *top = store->heap.items[0];
        nanos used_at = atomic_load_explicit(&top->answer->used_at, memory_order_relaxed);
        if (used_at <= top->seen_used_at) {
            return top;
        }
        top->seen_used_at = used_at;
        heap_fix(store, top);
    }
}

struct store_entry *store_put(struct store *store, struct answer *answer, nanos used_at)
{
    struct store_entry *entry = store_find(store, answer->key);
    if (store_cost(answer) > store->limit) {
        if (entry != NULL) {
            store_remove(store, entry);
        }
        return NULL;
    }
    answer_hold(answer);
    if (entry != NULL) {
        release_answer(store, entry->answer);
    } else {
        entry = add_entry(store, answer->key);
    }
    entry->answer = answer;
    answer->is_cached = true;
    entry->seen_used_at = used_at;
    atomic_store_explicit(&answer->used_at, used_at, memory_order_relaxed);
    heap_fix(store, entry);
    store->bytes += store_cost(answer);

    size_t slot = entry->slot;
    while (store->bytes > store->limit) {
        store_remove(store, least_recently_used(store));
        store->evictions++;
    }
    return store->slots.items[slot];
}

void store_free(struct store *store)
{
    for (size_t i = 0; i < store->heap.count; i++) {
        release_answer(store, store->heap.items[i]->answer);
    }
    map_free(&store->by_key, free);
    free(store->heap.items);
    free(store->slots.items);
    free(store->free_slots.items);
}
