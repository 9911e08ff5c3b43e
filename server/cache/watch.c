#include "cache/watch.h"

#include "base/mem.h"

/* The table has a copy of the key too. */
static size_t set_cost(struct slice key)
{
    return sizeof(struct watched_set) + 2 * key.len;
}

bool watches_add(struct watches *watches, struct watcher *watcher, const struct answer *seen,
                 nanos refresh_at)
{
    struct watched_set *set = map_get(&watches->sets, seen->key);
    if (watches->watcher_count >= WATCHERS_MAX ||
        (set == NULL && watches->bytes + set_cost(seen->key) > WATCHED_BYTES_MAX)) {
        return false;
    }
    if (set == NULL) {
        set = mem_alloc(sizeof *set + seen->key.len);
        set->refresh_at = refresh_at;
        set->fetched = seen->fetched;
        set->key_len = seen->key.len;
        memcpy(set->key, seen->key.data, seen->key.len);
        map_put(&watches->sets, seen->key, set);
        watches->bytes += set_cost(seen->key);
    }
    set->fetched = MAX(set->fetched, seen->fetched);
    watcher->set = set;
    watcher->digest = seen->digest;
    LIST_INSERT_HEAD(&set->watchers, watcher, link);
    watches->watcher_count++;
    return true;
}

void watches_remove(struct watches *watches, struct watcher *watcher)
{
    struct watched_set *set = watcher->set;
    answer_release(watcher_take(watcher));
    LIST_REMOVE(watcher, link);
    watcher->set = NULL;
    watches->watcher_count--;
    if (LIST_EMPTY(&set->watchers)) {
        watches->bytes -= set_cost(watched_key(set));
        map_remove(&watches->sets, watched_key(set));
        free(set);
    }
}

void watcher_offer(struct watcher *watcher, struct answer *answer)
{
    answer_release(watcher->update);
    watcher->update = answer->digest != watcher->digest ? answer_hold(answer) : NULL;
    if (watcher->update != NULL) {
        watcher->wake(watcher);
    }
}

void watched_set_offer(struct watched_set *set, struct answer *answer)
{
    if (answer->fetched < set->fetched) {
        return;
    }
    set->fetched = answer->fetched;
    for (struct watcher *each = LIST_FIRST(&set->watchers); each != NULL;
         each = LIST_NEXT(each, link)) {
        watcher_offer(each, answer);
    }
}

struct answer *watcher_take(struct watcher *watcher)
{
    struct answer *update = watcher->update;
    if (update != NULL) {
        watcher->digest = update->digest;
    }
    watcher->update = NULL;
    return update;
}
