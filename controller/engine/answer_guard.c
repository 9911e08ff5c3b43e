#include "engine/answer_guard.h"

#include "base/log.h"
#include "base/mem.h"

void answer_guard_free(struct answer_guard *guard)
{
    map_free(&guard->scored, free);
}

static nanos *add_scored(struct answer_guard *guard, const char *cluster)
{
    return map_get_or_add(&guard->scored, slice_of(cluster), sizeof(nanos));
}

void answer_guard_seed(struct answer_guard *guard, const struct map *handles)
{
    MAP_EACH (entry, handles) {
        const struct handle *handle = entry.value;
        const struct record *record = &handle->record;
        for (size_t i = 0; !handle->bound && record->score.value > 0 && i < record->clusters.count;
             i++) {
            add_scored(guard, record->clusters.items[i]);
        }
    }
}

static bool is_absurd(const struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->ranked.count; i++) {
        const struct ranking_row *row = &ranking->ranked.items[i];
        if (!ranking_score_is_sane(row->score)) {
            log_warn("ignoring an answer with an absurd score", LOG_TEXT("cluster", row->name),
                     LOG_NUMBER("score", row->score));
            return true;
        }
    }
    return false;
}

/* Fills `wiped` with the part of guard->scored that the answer wipes out. */
static void find_wiped(const struct answer_guard *guard, const struct ranking *ranking,
                       const struct fleet_view *fleet, struct map *wiped)
{
    for (size_t i = 0; i < ranking->ranked.count + ranking->excluded.count; i++) {
        bool is_ranked = i < ranking->ranked.count;
        const struct ranking_row *row = is_ranked
                                            ? &ranking->ranked.items[i]
                                            : &ranking->excluded.items[i - ranking->ranked.count];
        struct slice name = slice_of(row->name);
        nanos *wiped_at = map_get(&guard->scored, name);
        if (wiped_at != NULL && (!is_ranked || row->score == 0) &&
            !fleet_view_is_drained(fleet, row->name)) {
            map_put(wiped, name, wiped_at);
        }
    }
}

/* Losing one cluster is ordinary, unless that cluster is part of a wipe-out still in doubt. */
static bool needs_confirming(const struct answer_guard *guard, const struct map *wiped,
                             nanos fetched_at)
{
    size_t fresh = 0;
    bool is_too_soon = false;
    MAP_EACH (entry, wiped) {
        nanos wiped_at = *(const nanos *)entry.value;
        fresh += wiped_at == 0;
        is_too_soon |= wiped_at != 0 && llabs(fetched_at - wiped_at) < guard->delay;
    }
    if (fresh > 1) {
        log_warn("an answer wipes out several clusters; waiting for a later one to confirm it",
                 LOG_INT("clusters", map_count(wiped)));
    }
    return fresh > 1 || is_too_soon;
}

static enum answer_trust judge(struct answer_guard *guard, const struct ranking *ranking,
                               const struct fleet_view *fleet, nanos fetched_at)
{
    if (is_absurd(ranking)) {
        return ANSWER_ABSURD;
    }
    struct map wiped = {0};
    find_wiped(guard, ranking, fleet, &wiped);
    bool is_doubted = needs_confirming(guard, &wiped, fetched_at);
    MAP_EACH (entry, &wiped) {
        nanos *wiped_at = entry.value;
        if (!is_doubted) {
            free(map_remove(&guard->scored, slice_of(entry.key)));
        } else if (*wiped_at == 0) {
            *wiped_at = fetched_at;
        }
    }
    map_free(&wiped, NULL);
    for (size_t i = 0; !is_doubted && i < ranking->ranked.count; i++) {
        if (ranking->ranked.items[i].score > 0) {
            nanos *wiped_at = add_scored(guard, ranking->ranked.items[i].name);
            *wiped_at = fetched_at > *wiped_at ? 0 : *wiped_at;
        }
    }
    return is_doubted ? ANSWER_UNCONFIRMED : ANSWER_TRUSTED;
}

enum answer_trust answer_guard_check(struct answer_guard *guard, const struct ranking *ranking,
                                     const struct fleet_view *fleet, nanos fetched_at)
{
    enum answer_trust trust = judge(guard, ranking, fleet, fetched_at);
    guard->stats->answers[trust]++;
    return trust;
}

const char *answer_trust_text(enum answer_trust trust)
{
    return trust == ANSWER_ABSURD ? "the answer has an absurd score"
                                  : "the answer wipes out several clusters, and is not confirmed";
}
