/*
 * A document, the stored form of a set of records: a line of JSON with the format's name, version
 * and number of records, then a line for each record. Pure. docs/drain-and-share-state.md has the
 * rules that keep it readable by every release.
 */
#ifndef STATE_FORMAT_H
#define STATE_FORMAT_H

#include "state/records.h"

#define FORMAT_VERSION 1
/* The most that a document may take. A ConfigMap holds 1 MiB. */
#define FORMAT_STORED_MAX (1000 * KIB)
#define FORMAT_INFLATED_MAX (5 * MIB)

/* Zeroed, it is empty and ready. */
struct document {
    cJSON *extras; /* the header's fields that a later release added; or NULL */
    struct records records;
    struct map members; /* what the last write compressed */
};

/* For format_read. Its values are the records, which it borrows. */
struct map format_known_lines(const struct records *records);
/*
 * Fills the empty `document`, which the caller frees. No bytes at all are an empty document. After
 * a failure it has the records that are intact, if the first line is one that we know. A line
 * that `known` has is left out of both, so the two end up with only what differs.
 */
MUST_CHECK bool format_read(struct slice bytes, bool is_gzip, struct map *known,
                            struct document *document, struct error *error);
/*
 * Fills the empty `out`, first trimming the records to `limits` and to what a document may take.
 * It returns what records_trim does.
 */
size_t format_write(struct buf *out, struct document *document, bool is_gzip,
                    const struct record_limits *limits, nanos now);
void document_free(struct document *document); /* leaves it empty and ready */

#endif
