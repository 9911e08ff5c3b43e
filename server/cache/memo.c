#include "cache/memo.h"

#include "base/hash.h"

/* A body may sit in any of this many slots, so that a few bodies that collide all stay. */
#define WAYS 4

static size_t way(uint64_t hash, size_t index)
{
    return (hash + index) % MEMO_SLOTS;
}

static bool matches(const struct memo_slot *slot, uint64_t hash, struct slice body)
{
    return slot->answer != NULL && slot->hash == hash &&
           slice_equal(body, (struct slice){slot->body, slot->len});
}

struct answer *memo_get(const struct memo *memo, struct slice body)
{
    uint64_t hash = hash_bytes(body.data, body.len);
    for (size_t i = 0; i < WAYS; i++) {
        if (matches(&memo->slots[way(hash, i)], hash, body)) {
            return memo->slots[way(hash, i)].answer;
        }
    }
    return NULL;
}

static void clear(struct memo *memo, struct memo_slot *slot)
{
    if (slot->answer != NULL) {
        memo->bytes -= slot->len + slot->answer->size;
        answer_release(slot->answer);
        free(slot->body);
        *slot = (struct memo_slot){0};
    }
}

static nanos last_used(const struct memo_slot *slot)
{
    return slot->answer != NULL ? slot->answer->used_at : INT64_MIN;
}

/* The body's own slot, else a free one, else the one that has gone unused for longest. */
static struct memo_slot *choose_slot(struct memo *memo, uint64_t hash, struct slice body)
{
    struct memo_slot *chosen = &memo->slots[way(hash, 0)];
    for (size_t i = 0; i < WAYS; i++) {
        struct memo_slot *slot = &memo->slots[way(hash, i)];
        if (matches(slot, hash, body)) {
            return slot;
        }
        if (last_used(slot) < last_used(chosen)) {
            chosen = slot;
        }
    }
    return chosen;
}

void memo_put(struct memo *memo, struct slice body, struct answer *answer)
{
    size_t cost = body.len + answer->size;
    if (cost > memo->limit / 4) {
        return;
    }
    uint64_t hash = hash_bytes(body.data, body.len);
    struct memo_slot *slot = choose_slot(memo, hash, body);
    clear(memo, slot);
    while (memo->bytes + cost > memo->limit) {
        clear(memo, &memo->slots[memo->hand]);
        memo->hand = (memo->hand + 1) % MEMO_SLOTS;
    }
    *slot = (struct memo_slot){answer_hold(answer), hash, mem_copy(body.data, body.len), body.len};
    memo->bytes += cost;
}

void memo_free(struct memo *memo)
{
    for (size_t i = 0; i < MEMO_SLOTS; i++) {
        clear(memo, &memo->slots[i]);
    }
}
