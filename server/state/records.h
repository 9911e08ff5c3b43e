/*
 * A set of records that replicas can merge. Pure.
 *
 * Of two records with the same kind and key, the one that was written later wins, so merging gives
 * the same set in any order and however often a record is repeated. A deletion is a record too, and
 * stays for a while so that an older copy of the set cannot bring back what it deleted.
 */
#ifndef STATE_RECORDS_H
#define STATE_RECORDS_H

#include "base/clock.h"
#include "base/json.h"
#include "base/map.h"

#define RECORD_PRIORITY_MAX 9

/* What every release understands of a record, whatever its kind. Times are by clock_wall(). */
struct record_head {
    const char *kind, *key;
    nanos written;
    nanos ends;      /* when it stops being live; 0 for never */
    size_t priority; /* when the set is too large, the lowest goes first */
};

/* One allocation, released with free(). */
struct record {
    struct record_head head;
    struct slice line; /* all of it as JSON, with any fields that a later release added */
    uint64_t digest;   /* of the line; it means nothing to another process */
    bool is_deletion;  /* it has no value, and is not live whatever the time */
    char bytes[];
};

/* Takes `value` over. For a deletion it is NULL. */
NEVER_NULL struct record *record_new(struct record_head head, cJSON *value);
NEVER_NULL struct record *record_copy(const struct record *record);
MUST_CHECK struct record *record_parse(struct slice line, struct error *error);
/* The value, which lives in `arena`; or NULL. It may come from outside, so check its fields. */
const cJSON *record_value(const struct record *record, struct arena *arena);
bool record_is_live(const struct record *record, nanos now); /* false for NULL */

void record_log_unreadable(const struct record *record, const struct error *error);

/* Times in a record are RFC 3339. 0 is left out, and a time that cannot be read is 0. */
void record_add_time(cJSON *object, const char *key, nanos wall);
nanos record_time(const cJSON *object, const char *key);

/* Mirrors a set, through drafts that are rolled back too. A record stays valid until `removed`. */
struct record_index {
    void (*added)(void *context, const struct record *record);
    void (*removed)(void *context, const struct record *record);
    void *context;
};

struct record_change {
    struct record *record; /* a copy */
    bool is_addition;      /* or else a removal */
};

struct record_changes {
    struct record_change *items;
    size_t count, capacity;
};

/* Zeroed, it is empty and ready. */
struct records {
    struct map kinds; /* of maps from key to record */
    size_t count, bytes;
    struct record_index index;
    struct record_changes *journal; /* between records_begin and records_roll_back */
};

/* The records of one kind, by key. */
NEVER_NULL const struct map *records_of(const struct records *records, const char *kind);
struct record *records_get(const struct records *records, const char *kind, const char *key);
/* The `written` that a new record needs to win: `now`, unless another writer's clock was ahead. */
nanos records_next_time(const struct records *records, const char *kind, const char *key,
                        nanos now);

/* Whether the set has neither this record nor a later one with its kind and key. */
bool records_wants(const struct records *records, const struct record *record);
/* Takes `record` over. False if the set does not want it; it is then freed. */
bool records_merge(struct records *records, struct record *record);
/* Leaves no deletion behind, so a merge can bring the record back. */
void records_remove(struct records *records, const char *kind, const char *key);
void records_free(struct records *records); /* leaves it empty and ready; tells the index nothing */

/* Notes each change in the empty `journal`, until records_roll_back undoes them all. */
void records_begin(struct records *records, struct record_changes *journal);
void records_roll_back(struct records *records);
/* Makes a change from a journal again. False if a later record has overtaken it. */
bool records_redo(struct records *records, const struct record_change *change);
void record_changes_free(struct record_changes *changes); /* leaves it empty and ready */

/* Visits the records in no stated order. The one being visited may be removed. */
#define RECORDS_EACH(cursor, records)                                                              \
    MAP_EACH (cursor##_kind, &(records)->kinds)                                                    \
        MAP_EACH (cursor, (const struct map *)cursor##_kind.value)

/* Most worth keeping first: live before ended, then by priority, then the latest. Free the array.
 */
NEVER_NULL struct record **records_sorted(const struct records *records, nanos now);

struct record_limits {
    nanos retention; /* for how long a record stays after its end, and a deletion stays */
    size_t bytes;    /* of all the lines */
    /* Optionally, one kind that has a limit of its own. */
    const char *counted_kind;
    size_t count;
};

bool records_are_within(const struct records *records, const struct record_limits *limits,
                        size_t times);
bool record_has_expired(const struct record *record, const struct record_limits *limits, nanos now);
/*
 * Removes what has expired and what is past a limit. Says how many of those were a loss: live, and
 * with a priority above 0.
 */
size_t records_trim(struct records *records, const struct record_limits *limits, nanos now);

#endif
