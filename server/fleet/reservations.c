#include "fleet/reservations.h"

#include <sys/queue.h>

#include "base/mem.h"
#include "base/text.h"

/* How far ahead of ours another replica's clock may be. */
#define CLOCK_SKEW_MAX HOUR

/* One allocation: the record, its amounts, and then its texts. */
struct entry {
    struct reservation record;
    LIST_ENTRY(entry) link;
    struct work_amount amounts[];
};

struct cluster_entries {
    LIST_HEAD(, entry) entries;
    size_t count;
    /* Added up again after a removal, since subtracting would leave rounding errors behind. */
    bool is_summed;
    struct {
        struct work_amount *items; /* their names point into the entries */
        size_t count, capacity;
    } sum;
};

static const char *append_text(char **end, const char *text)
{
    char *start = *end;
    *end = stpcpy(start, text) + 1;
    return start;
}

static struct entry *entry_new(const struct reservation *record)
{
    size_t count = record->is_released ? 0 : record->size.count;
    size_t texts = strlen(record->id) + strlen(record->cluster) + strlen(record->owner) + 3;
    for (size_t i = 0; i < count; i++) {
        texts += strlen(record->size.items[i].resource) + 1;
    }
    struct entry *entry = mem_alloc(sizeof *entry + count * sizeof *entry->amounts + texts);
    char *end = (char *)&entry->amounts[count];
    entry->record = *record;
    entry->record.id = append_text(&end, record->id);
    entry->record.cluster = append_text(&end, record->cluster);
    entry->record.owner = append_text(&end, record->owner);
    entry->record.size = (struct work_size){entry->amounts, count};
    for (size_t i = 0; i < count; i++) {
        const struct work_amount *item = &record->size.items[i];
        entry->amounts[i] = (struct work_amount){append_text(&end, item->resource), item->amount};
    }
    return entry;
}

static void add_to_sum(struct cluster_entries *cluster, struct work_size size)
{
    for (const struct work_amount *item = size.items; item < size.items + size.count; item++) {
        size_t i = 0;
        while (i < cluster->sum.count &&
               strcmp(cluster->sum.items[i].resource, item->resource) != 0) {
            i++;
        }
        if (i == cluster->sum.count) {
            *ARRAY_PUSH(&cluster->sum) = *item;
        } else {
            cluster->sum.items[i].amount += item->amount;
        }
    }
}

static void add_entry(struct reservations *reservations, struct entry *entry)
{
    const struct reservation *record = &entry->record;
    reservations->next_lapse = MIN(reservations->next_lapse, record->expires_at);
    if (record->is_released) {
        map_put(&reservations->released, slice_of(record->id), entry);
        return;
    }
    map_put(&reservations->live, slice_of(record->id), entry);
    ++*(size_t *)map_get_or_add(&reservations->owners, slice_of(record->owner), sizeof(size_t));
    struct cluster_entries *cluster =
        map_get_or_add(&reservations->clusters, slice_of(record->cluster), sizeof *cluster);
    LIST_INSERT_HEAD(&cluster->entries, entry, link);
    cluster->count++;
    if (cluster->is_summed) {
        add_to_sum(cluster, record->size);
    }
}

static void free_cluster(void *value)
{
    struct cluster_entries *cluster = value;
    free(cluster->sum.items);
    free(cluster);
}

static void remove_entry(struct reservations *reservations, struct entry *entry)
{
    const struct reservation *record = &entry->record;
    map_remove(record->is_released ? &reservations->released : &reservations->live,
               slice_of(record->id));
    if (!record->is_released) {
        size_t *owned = map_get(&reservations->owners, slice_of(record->owner));
        if (--*owned == 0) {
            free(map_remove(&reservations->owners, slice_of(record->owner)));
        }
        struct cluster_entries *cluster =
            map_get(&reservations->clusters, slice_of(record->cluster));
        LIST_REMOVE(entry, link);
        cluster->is_summed = false;
        if (--cluster->count == 0) {
            free_cluster(map_remove(&reservations->clusters, slice_of(record->cluster)));
        }
    }
    free(entry);
}

static struct entry *find_entry(const struct reservations *reservations, const char *id)
{
    struct entry *entry = map_get(&reservations->live, slice_of(id));
    return entry != NULL ? entry : map_get(&reservations->released, slice_of(id));
}

/* When it lapses, unless newer figures come first. A cluster with none may be waiting for them. */
static nanos lapse_time(const struct reservation *record, const struct capacity *capacity,
                        nanos now)
{
    if (record->is_released) {
        return reservation_lapses_by(record);
    }
    if (now < record->expires_at) {
        return record->expires_at;
    }
    const struct capacity_cluster *figures =
        capacity != NULL ? capacity_find(capacity, record->cluster) : NULL;
    bool is_shown =
        figures != NULL && (!figures->is_live || figures->observed >= record->expires_at);
    return is_shown ? record->expires_at : reservation_lapses_by(record);
}

static bool is_name(const char *text)
{
    return text[0] != '\0' && strlen(text) <= CANDIDATE_NAME_MAX && text_is_valid(slice_of(text));
}

static bool is_valid(const struct reservation *record, nanos now)
{
    bool is_good = strlen(record->id) == RESERVATION_ID_LEN &&
                   strspn(record->id, "0123456789abcdef") == RESERVATION_ID_LEN &&
                   is_name(record->cluster) && is_name(record->owner) && record->changed_at > 0 &&
                   record->changed_at <= record->expires_at &&
                   record->changed_at <= now + CLOCK_SKEW_MAX &&
                   record->expires_at <= now + CLOCK_SKEW_MAX + RESERVATION_HOLD_MAX &&
                   record->size.count <= CAPACITY_RESOURCES_MAX;
    for (size_t i = 0; is_good && i < record->size.count; i++) {
        const struct work_amount *item = &record->size.items[i];
        is_good = is_name(item->resource) && item->amount >= 0 && item->amount <= WORK_AMOUNT_MAX;
    }
    return is_good;
}

/* The ties are broken so that every replica picks the same record. */
static bool replaces(const struct reservation *record, const struct reservation *held)
{
    if (record->changed_at != held->changed_at) {
        return record->changed_at > held->changed_at;
    }
    if (record->is_released != held->is_released) {
        return record->is_released;
    }
    int order = strcmp(record->cluster, held->cluster);
    return order != 0 ? order < 0 : record->expires_at > held->expires_at;
}

/* When the records are full, the oldest release is forgotten. */
static bool make_room(struct reservations *reservations)
{
    if (map_count(&reservations->live) + map_count(&reservations->released) <
        RESERVATION_RECORDS_MAX) {
        return true;
    }
    MAP_EACH (oldest, &reservations->released) {
        remove_entry(reservations, oldest.value);
        return true;
    }
    return false;
}

bool reservations_merge(struct reservations *reservations, const struct reservation *record,
                        const struct capacity *capacity, nanos now)
{
    struct entry *held = find_entry(reservations, record->id);
    if (!is_valid(record, now) || (held != NULL && !replaces(record, &held->record))) {
        return false;
    }
    /* Copied first, since `record` may point into the entry that it replaces. */
    struct entry *entry = lapse_time(record, capacity, now) > now ? entry_new(record) : NULL;
    bool is_replaced = held != NULL;
    if (is_replaced) {
        remove_entry(reservations, held);
    }
    if (entry == NULL || !make_room(reservations)) {
        free(entry);
        return is_replaced;
    }
    add_entry(reservations, entry);
    return true;
}

static void expire_from(struct reservations *reservations, const struct map *records,
                        const struct capacity *capacity, nanos now)
{
    MAP_EACH (cursor, records) {
        struct entry *entry = cursor.value;
        nanos lapse = lapse_time(&entry->record, capacity, now);
        if (lapse <= now) {
            remove_entry(reservations, entry);
        } else {
            reservations->next_lapse = MIN(reservations->next_lapse, lapse);
        }
    }
}

bool reservations_expire(struct reservations *reservations, const struct capacity *capacity,
                         nanos now)
{
    size_t before = map_count(&reservations->live);
    reservations->next_lapse = INT64_MAX;
    expire_from(reservations, &reservations->live, capacity, now);
    expire_from(reservations, &reservations->released, capacity, now);
    return map_count(&reservations->live) != before;
}

void reservations_free(struct reservations *reservations)
{
    map_free(&reservations->live, free);
    map_free(&reservations->released, free);
    map_free(&reservations->clusters, free_cluster);
    map_free(&reservations->owners, free);
}

const struct reservation *reservations_find(const struct reservations *reservations, const char *id)
{
    const struct entry *entry = map_get(&reservations->live, slice_of(id));
    return entry != NULL ? &entry->record : NULL;
}

static nanos time_after(nanos earlier, nanos now)
{
    nanos time = MAX(now, earlier + MILLISECOND);
    return time - time % MILLISECOND;
}

nanos reservations_change_time(const struct reservations *reservations, const char *id, nanos now)
{
    const struct entry *held = find_entry(reservations, id);
    return time_after(held != NULL ? held->record.changed_at : 0, now);
}

struct reservation reservation_release(const struct reservation *held, nanos now)
{
    struct reservation record = *held;
    record.is_released = true;
    record.size = (struct work_size){0};
    record.changed_at = time_after(held->changed_at, now);
    /* A whole hold from now, to outlast a retry that another replica has placed meanwhile. */
    record.expires_at =
        record.changed_at + MIN(held->expires_at - held->changed_at, RESERVATION_HOLD_MAX);
    return record;
}

struct work_size reservations_sum(const struct reservations *reservations, const char *cluster)
{
    struct cluster_entries *held = map_get(&reservations->clusters, slice_of(cluster));
    if (held == NULL) {
        return (struct work_size){0};
    }
    if (!held->is_summed) {
        held->is_summed = true;
        held->sum.count = 0;
        for (const struct entry *entry = LIST_FIRST(&held->entries); entry != NULL;
             entry = LIST_NEXT(entry, link)) {
            add_to_sum(held, entry->record.size);
        }
    }
    return (struct work_size){held->sum.items, held->sum.count};
}

double reservations_total(const struct reservations *reservations, const char *cluster,
                          const char *resource)
{
    return work_size_amount(reservations_sum(reservations, cluster), resource);
}

size_t reservations_count_on(const struct reservations *reservations, const char *cluster)
{
    const struct cluster_entries *held = map_get(&reservations->clusters, slice_of(cluster));
    return held != NULL ? held->count : 0;
}

size_t reservations_count_of(const struct reservations *reservations, const char *owner)
{
    const size_t *count = map_get(&reservations->owners, slice_of(owner));
    return count != NULL ? *count : 0;
}
