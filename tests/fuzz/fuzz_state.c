/* A stored document, and each kind of record in it. What can be read can be written and reread. */
#include "fuzz.h"

#include "state/drain_records.h"
#include "state/format.h"
#include "state/ranking_records.h"
#include "state/reservation_records.h"

#define NOW (1777213800 * SECOND)

static void use(const struct record *record)
{
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    fuzz_require(drain_of_record(record, &arena).cluster != NULL);
    struct stored_ranking ranking;
    if (ranking_of_record(record, &arena, &ranking, &error)) {
        fuzz_require(ranking.key.len > 0 && ranking.fetched_wall > 0);
    }
    struct reservation reservation;
    if (reservation_of_record(record, &arena, &reservation, &error)) {
        fuzz_require(reservation.cluster != NULL && reservation.owner != NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct record_limits limits = {.retention = HOUR, .bytes = 512 * KIB};
    struct slice bytes = {(const char *)data, size};
    bool is_gzip = size > 0 && data[0] == 0x1f;
    struct document document = {0};
    struct error error;
    if (!format_read(bytes, is_gzip, &document, &error)) {
        fuzz_require(error.message[0] != '\0');
    }
    RECORDS_EACH (entry, &document.records) {
        use(entry.value);
    }
    drain_end(&document.records, "ocpv06", NOW);
    records_merge(&document.records, invalidation_new(&document.records, "ocpv05", HOUR, NOW));

    AUTO_BUF struct buf written = {0};
    format_write(&written, &document, is_gzip, &limits, NOW);
    struct document again = {0};
    fuzz_require(format_read(buf_slice(&written), is_gzip, &again, &error));
    fuzz_require(again.records.count == document.records.count);
    RECORDS_EACH (entry, &document.records) {
        fuzz_require(!records_wants(&again.records, entry.value));
    }
    document_free(&again);
    document_free(&document);
    return 0;
}
