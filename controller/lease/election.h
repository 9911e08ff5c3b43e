/*
 * Leader election on a Kubernetes Lease, by the rules that client-go follows, so that we and a Go
 * program can compete for one Lease. This is the pure part: it neither reads a clock nor allocates.
 */
#ifndef LEASE_ELECTION_H
#define LEASE_ELECTION_H

#include "base/clock.h"
#include "base/json.h"

struct lease_timings {
    nanos duration;       /* how long others wait for a renewal before they take over */
    nanos renew_deadline; /* how long the holder acts without one; shorter than the duration */
    nanos retry_period;
};

/* A Lease's spec. Its times come from the holder's clock, which may be far from ours. */
struct lease_record {
    char holder[256]; /* empty when it is free */
    int32_t duration_seconds;
    int32_t transitions;
    nanos acquired_wall, renewed_wall;
};

/* A field that is absent or malformed reads as zero. */
struct lease_record lease_record_read(const cJSON *lease);
/* Sets the record's fields in `lease`, and keeps all others. */
void lease_record_write(const struct lease_record *record, cJSON *lease);
bool lease_record_equal(const struct lease_record *a, const struct lease_record *b);

/* Start with the first two fields set, and the rest zero. */
struct election {
    const char *identity;
    struct lease_timings timings;
    bool exists;
    struct lease_record seen;
    nanos seen_at;     /* when the record last changed, by our clock */
    nanos leads_until; /* 0 unless we hold the Lease */
};

/* Takes note of what a read found: NULL if there is no Lease. */
void election_observe(struct election *election, const struct lease_record *record, nanos now);
/* Whether the Lease, as last seen, is free, ours or expired. */
bool election_may_claim(const struct election *election, nanos now);
/* The record that takes or renews the Lease. */
struct lease_record election_claim(const struct election *election, nanos wall);
/* The API server stored `record`. The term runs from when we sent it, not from the answer. */
void election_won(struct election *election, const struct lease_record *record, nanos sent_at);
/* Ends our term, and returns the record that frees the Lease. */
struct lease_record election_resign(struct election *election, nanos wall);

bool election_leads(const struct election *election, nanos now);
/* How long to wait before the next read or renewal. */
nanos election_delay(const struct election *election, nanos now);

#endif
