#include "lease/election.h"

#include <stdio.h>

#include "base/text.h"

/* The API server refuses a Lease's time with any other number of them. */
#define FRACTION_DIGITS 6

static int32_t read_count(const cJSON *lease, const char *path)
{
    double value = 0;
    return json_number(lease, path, &value) && value >= 0 && value <= INT32_MAX ? (int32_t)value
                                                                                : 0;
}

static nanos read_time(const cJSON *lease, const char *path)
{
    const char *text = json_text(lease, path);
    nanos wall = 0;
    return text != NULL && clock_parse(text, &wall) ? wall : 0;
}

struct lease_record lease_record_read(const cJSON *lease)
{
    struct lease_record record = {
        .duration_seconds = read_count(lease, "spec.leaseDurationSeconds"),
        .transitions = read_count(lease, "spec.leaseTransitions"),
        .acquired_wall = read_time(lease, "spec.acquireTime"),
        .renewed_wall = read_time(lease, "spec.renewTime"),
    };
    const char *holder = json_text(lease, "spec.holderIdentity");
    snprintf(record.holder, sizeof record.holder, "%s", holder != NULL ? holder : "");
    return record;
}

static void set_member(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    cJSON_AddItemToObject(object, key, value);
}

static cJSON *time_value(nanos wall)
{
    return cJSON_CreateString(clock_format(wall, FRACTION_DIGITS).text);
}

void lease_record_write(const struct lease_record *record, cJSON *lease)
{
    cJSON *spec = cJSON_GetObjectItemCaseSensitive(lease, "spec");
    if (!cJSON_IsObject(spec)) {
        spec = cJSON_CreateObject();
        set_member(lease, "spec", spec);
    }
    set_member(spec, "holderIdentity", cJSON_CreateString(record->holder));
    set_member(spec, "leaseDurationSeconds", cJSON_CreateNumber(record->duration_seconds));
    set_member(spec, "leaseTransitions", cJSON_CreateNumber(record->transitions));
    set_member(spec, "acquireTime", time_value(record->acquired_wall));
    set_member(spec, "renewTime", time_value(record->renewed_wall));
}

bool lease_record_equal(const struct lease_record *a, const struct lease_record *b)
{
    return text_equal(a->holder, b->holder) && a->duration_seconds == b->duration_seconds &&
           a->transitions == b->transitions && a->acquired_wall == b->acquired_wall &&
           a->renewed_wall == b->renewed_wall;
}

static bool is_ours(const struct election *election)
{
    return election->exists && text_equal(election->seen.holder, election->identity);
}

static nanos expiry(const struct election *election)
{
    return election->seen_at + election->seen.duration_seconds * SECOND;
}

void election_observe(struct election *election, const struct lease_record *record, nanos now)
{
    /* A Lease that was deleted is still waited out: its holder may not have noticed yet. */
    election->exists = record != NULL;
    if (record != NULL && !lease_record_equal(record, &election->seen)) {
        election->seen = *record;
        election->seen_at = now;
    }
    if (!is_ours(election)) {
        election->leads_until = 0;
    }
}

bool election_may_claim(const struct election *election, nanos now)
{
    const char *holder = election->seen.holder;
    return holder[0] == '\0' || text_equal(holder, election->identity) || now >= expiry(election);
}

struct lease_record election_claim(const struct election *election, nanos wall)
{
    wall -= wall % MICROSECOND;
    struct lease_record record = {
        .duration_seconds = (int32_t)((election->timings.duration + SECOND - 1) / SECOND),
        .acquired_wall = wall,
        .renewed_wall = wall,
    };
    snprintf(record.holder, sizeof record.holder, "%s", election->identity);
    if (is_ours(election)) {
        record.acquired_wall = election->seen.acquired_wall;
        record.transitions = election->seen.transitions;
    } else if (election->exists && election->seen.transitions < INT32_MAX) {
        record.transitions = election->seen.transitions + 1;
    }
    return record;
}

void election_won(struct election *election, const struct lease_record *record, nanos sent_at)
{
    election_observe(election, record, sent_at);
    election->leads_until = sent_at + election->timings.renew_deadline;
}

struct lease_record election_resign(struct election *election, nanos wall)
{
    election->leads_until = 0;
    return (struct lease_record){
        .duration_seconds = 1,
        .transitions = election->seen.transitions,
        .acquired_wall = wall,
        .renewed_wall = wall,
    };
}

bool election_leads(const struct election *election, nanos now)
{
    return now < election->leads_until;
}

nanos election_delay(const struct election *election, nanos now)
{
    nanos period = election->timings.retry_period;
    return election_may_claim(election, now) ? period : MIN(period, expiry(election) - now);
}
