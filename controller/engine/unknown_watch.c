#include "engine/unknown_watch.h"

#include "base/mem.h"
#include "base/text.h"
#include "engine/proxy_types.h"
#include "ranking/candidate.h"

void unknown_watch_free(struct unknown_watch *watch)
{
    scoring_call_free(watch->call);
    free(watch->key);
    *watch = (struct unknown_watch){0};
}

static void on_result(void *watch, const struct scoring_result *result)
{
    if (result->ranking == NULL) {
        unknown_watch_free(watch);
    }
}

void unknown_watch_update(struct unknown_watch *watch, const struct map *clusters,
                          struct proxy_link *link, const struct engine_settings *settings)
{
    AUTO_ARENA struct arena arena = {0};
    const char **names = arena_array(&arena, map_count(clusters), sizeof *names);
    size_t count = 0;
    MAP_EACH (entry, clusters) {
        names[count++] = entry.key;
    }
    mem_sort(names, count, sizeof *names, text_compare_pointers);
    struct clusters set = {names, MIN(count, CANDIDATES_MAX)};
    AUTO_FREE char *key = set_key(set);
    if (text_equal(key, watch->key)) {
        return;
    }
    unknown_watch_free(watch);
    if (count > 0) {
        watch->key = mem_text(key);
        watch->call = mem_check(scoring_watch_rankings(proxy_link_client(link),
                                                       set_for_proxy(set, &arena).candidates,
                                                       set.count, score_timeout_ms(settings)));
        scoring_notify(watch->call, on_result, watch);
    }
}
