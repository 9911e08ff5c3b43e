#include "cache/lru.h"

#include "base/mem.h"

/* The table's node and bucket, a place in each array, and malloc's headers. */
#define BOOKKEEPING_BYTES 192

size_t lru_cost(const struct answer *answer)
{
    return answer->size + answer->key.len + sizeof(struct lru_entry) + BOOKKEEPING_BYTES;
}

static void heap_set(struct lru *lru, size_t index, struct lru_entry *entry)
{
    lru->heap.items[index] = entry;
    entry->heap_index = index;
}

/* Moves an entry up or down to where its time belongs. */
static void heap_fix(struct lru *lru, struct lru_entry *entry)
{
    struct lru_entry **heap = lru->heap.items;
    size_t at = entry->heap_index;
    while (at > 0 && heap[(at - 1) / 2]->seen_used_at > entry->seen_used_at) {
        heap_set(lru, at, heap[(at - 1) / 2]);
        at = (at - 1) / 2;
    }
    for (size_t child = 2 * at + 1; child < lru->heap.count; child = 2 * at + 1) {
        if (child + 1 < lru->heap.count &&
            heap[child + 1]->seen_used_at < heap[child]->seen_used_at) {
            child++;
        }
        if (heap[child]->seen_used_at >= entry->seen_used_at) {
            break;
        }
        heap_set(lru, at, heap[child]);
        at = child;
    }
    heap_set(lru, at, entry);
}

struct lru_entry *lru_find(const struct lru *lru, struct slice key)
{
    return map_get(&lru->by_key, key);
}

static struct lru_entry *add_entry(struct lru *lru, struct slice key)
{
    struct lru_entry *entry = mem_alloc(sizeof *entry);
    map_put(&lru->by_key, key, entry);
    entry->heap_index = lru->heap.count;
    *ARRAY_PUSH(&lru->heap) = entry;
    if (lru->free_slots.count > 0) {
        entry->slot = lru->free_slots.items[--lru->free_slots.count];
        lru->slots.items[entry->slot] = entry;
    } else {
        entry->slot = lru->slots.count;
        *ARRAY_PUSH(&lru->slots) = entry;
    }
    return entry;
}

static void release_answer(struct lru *lru, struct answer *answer)
{
    lru->bytes -= lru_cost(answer);
    answer->is_cached = false;
    answer_release(answer);
}

void lru_remove(struct lru *lru, struct lru_entry *entry)
{
    struct lru_entry *last = lru->heap.items[--lru->heap.count];
    if (last != entry) {
        last->heap_index = entry->heap_index;
        heap_fix(lru, last);
    }
    lru->slots.items[entry->slot] = NULL;
    *ARRAY_PUSH(&lru->free_slots) = entry->slot;
    map_remove(&lru->by_key, entry->answer->key);
    release_answer(lru, entry->answer);
    free(entry);
}

static struct lru_entry *least_recently_used(struct lru *lru)
{
    for (;;) {
        struct lru_entry *top = lru->heap.items[0];
        nanos used_at = atomic_load_explicit(&top->answer->used_at, memory_order_relaxed);
        if (used_at <= top->seen_used_at) {
            return top;
        }
        top->seen_used_at = used_at;
        heap_fix(lru, top);
    }
}

struct lru_entry *lru_put(struct lru *lru, struct answer *answer, nanos used_at)
{
    struct lru_entry *entry = lru_find(lru, answer->key);
    if (lru_cost(answer) > lru->limit) {
        if (entry != NULL) {
            lru_remove(lru, entry);
        }
        return NULL;
    }
    answer_hold(answer);
    if (entry != NULL) {
        release_answer(lru, entry->answer);
    } else {
        entry = add_entry(lru, answer->key);
    }
    entry->answer = answer;
    answer->is_cached = true;
    entry->seen_used_at = used_at;
    atomic_store_explicit(&answer->used_at, used_at, memory_order_relaxed);
    heap_fix(lru, entry);
    lru->bytes += lru_cost(answer);

    size_t slot = entry->slot;
    while (lru->bytes > lru->limit) {
        lru_remove(lru, least_recently_used(lru));
        lru->evictions++;
    }
    return lru->slots.items[slot];
}

void lru_free(struct lru *lru)
{
    for (size_t i = 0; i < lru->heap.count; i++) {
        release_answer(lru, lru->heap.items[i]->answer);
    }
    map_free(&lru->by_key, free);
    free(lru->heap.items);
    free(lru->slots.items);
    free(lru->free_slots.items);
}
