#include "load/timeline.h"

#include "base/mem.h"

static bool is_own(const struct promise *promise, const char *id)
{
    return id != NULL && promise->id != NULL && strcmp(promise->id, id) == 0;
}

static bool counts_at(const struct promise *promise, nanos moment, nanos now, const char *id)
{
    bool has_ended = moment > now && promise->end != 0 && promise->end <= moment;
    return promise->start <= moment && !has_ended && !is_own(promise, id);
}

/* Forgets the rooms' moments unless the promises, but for the work's own, are as they were. */
static void note_promises(struct timeline *timeline, struct promise_list promises, const char *id)
{
    struct serial_list *serials = &timeline->serials;
    bool has_changed = false;
    size_t count = 0;
    for (size_t i = 0; i < promises.count; i++) {
        if (is_own(promises.items[i], id)) {
            continue;
        }
        if (count == serials->count || serials->items[count] != promises.items[i]->serial) {
            serials->count = count;
            *ARRAY_PUSH(serials) = promises.items[i]->serial;
            has_changed = true;
        }
        count++;
    }
    for (size_t i = 0; (has_changed || count < serials->count) && i < TIMELINE_ROOMS; i++) {
        timeline->rooms[i].moment = 0;
    }
    serials->count = count;
}

static nanos next_rise(struct promise_list promises, nanos moment, const char *id)
{
    nanos next = INT64_MAX;
    for (size_t i = 0; i < promises.count; i++) {
        const struct promise *promise = promises.items[i];
        if (promise->start > moment && promise->start < next && !is_own(promise, id)) {
            next = promise->start;
        }
    }
    return next;
}

static const struct room *room_at(struct packed_room *packed, const struct timeline_inputs *inputs,
                                  nanos moment, const char *id)
{
    const struct promise_list *promises = &inputs->promises;
    /* Nothing ends in the present, so its room lasts until the next start. */
    nanos lasts_until = moment > inputs->now ? packed->moment : packed->next_rise - 1;
    if (packed->moment != 0 && packed->moment <= moment && moment <= lasts_until &&
        packed->room.firm.cluster == inputs->cluster) {
        return &packed->room;
    }
    packed->moment = moment;
    packed->next_rise = next_rise(*promises, moment, id);
    size_t next = 0;
    size_t kept = 0;
    for (; next < promises->count && kept < packed->serials.count; next++) {
        if (counts_at(promises->items[next], moment, inputs->now, id)) {
            if (promises->items[next]->serial != packed->serials.items[kept]) {
                break;
            }
            kept++;
        }
    }
    if (kept < packed->serials.count || packed->room.firm.cluster != inputs->cluster) {
        room_close(&packed->room);
        room_open(&packed->room, inputs->cluster);
        packed->serials.count = next = 0;
    }
    for (; next < promises->count; next++) {
        if (counts_at(promises->items[next], moment, inputs->now, id)) {
            room_add(&packed->room, promises->items[next]);
            *ARRAY_PUSH(&packed->serials) = promises->items[next]->serial;
        }
    }
    return &packed->room;
}

const struct room *timeline_room(struct timeline *timeline, const struct timeline_inputs *inputs)
{
    note_promises(timeline, inputs->promises, NULL);
    return room_at(&timeline->rooms[0], inputs, inputs->now, NULL);
}

struct room_fit timeline_fit(struct timeline *timeline, const struct timeline_inputs *inputs,
                             const struct promise *work, bool counts_all, nanos *moment,
                             struct arena *arena)
{
    note_promises(timeline, inputs->promises, work->id);
    nanos at = MAX(work->start, inputs->now);
    /* The first room is kept for the present, which nearly every call needs. */
    size_t index = at > inputs->now ? 1 : 0;
    const struct room *room = room_at(&timeline->rooms[index], inputs, at, work->id);
    struct room_ask ask = room_ask(room, work, counts_all, arena);
    struct room_fit worst = room_fit(room, &ask, arena);
    *moment = 0;
    while (worst.copies > 0 && (at = timeline->rooms[index].next_rise) < work->end) {
        index = MIN(index + 1, TIMELINE_ROOMS - 1);
        room = room_at(&timeline->rooms[index], inputs, at, work->id);
        struct room_fit fit = room_fit(room, &ask, arena);
        double node_copies = MIN(fit.node_copies, worst.node_copies);
        double copies = MIN(fit.copies, worst.copies);
        bool is_short = fit.copies < (double)work->count || worst.copies < (double)work->count;
        if (is_short ? fit.copies < worst.copies : fit.totals.load > worst.totals.load) {
            worst = fit;
            *moment = at;
        }
        worst.node_copies = node_copies;
        worst.copies = copies;
    }
    return worst;
}

bool timeline_meets_booking(struct promise_list promises, const struct promise *work)
{
    for (size_t i = 0; i < promises.count; i++) {
        const struct promise *other = promises.items[i];
        if (other->start != 0 && other->start < work->end && other->end > work->start &&
            !is_own(other, work->id)) {
            return true;
        }
    }
    return false;
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; i < TIMELINE_ROOMS; i++) {
        room_close(&timeline->rooms[i].room);
        free(timeline->rooms[i].serials.items);
    }
    free(timeline->serials.items);
    *timeline = (struct timeline){0};
}
