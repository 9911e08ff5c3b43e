/* A stored document, and each kind of record in it. What can be read can be written and reread. */
#include "fuzz.h"

#include "fleet/drain_records.h"
#include "fleet/ledger.h"
#include "fleet/ranking_records.h"
#include "state/format.h"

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
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct record_limits limits = {.retention = HOUR, .bytes = 512 * KIB};
    struct slice bytes = {(const char *)data, size};
    bool is_gzip = size > 0 && data[0] == 0x1f;
    struct ledger *ledger = ledger_new();
    ledger_advance(ledger, NOW);
    struct document document = {.records.index = ledger_index(ledger)};
    struct error error;
    if (!format_read(bytes, is_gzip, &(struct map){0}, &document, &error)) {
        fuzz_require(error.message[0] != '\0');
    }
    RECORDS_EACH (entry, &document.records) {
        use(entry.value);
    }
    AUTO_ARENA struct arena arena = {0};
    for (const struct reservation **live = ledger_list(ledger, &arena); *live != NULL; live++) {
        fuzz_require(ledger_find(ledger, (*live)->id) == *live);
        fuzz_require(ledger_reserved(ledger, reservation_cluster(*live)).count <= size);
    }
    MAP_EACH (report, ledger_reports(ledger)) {
        report_match(report.value, NULL, ledger_list(ledger, &arena), NOW, &arena);
    }
    ledger_advance(ledger, NOW + HOUR);
    ledger_prune(ledger, &document.records);
    drain_end(&document.records, "ocpv06", NOW);
    records_merge(&document.records, invalidation_new(&document.records, "ocpv05", HOUR, NOW));

    AUTO_BUF struct buf written = {0};
    format_write(&written, &document, is_gzip, &limits, NOW);
    struct document again = {0};
    fuzz_require(format_read(buf_slice(&written), is_gzip, &(struct map){0}, &again, &error));
    fuzz_require(again.records.count == document.records.count);
    document_free(&again);
    struct map known = format_known_lines(&document.records);
    fuzz_require(format_read(buf_slice(&written), is_gzip, &known, &again, &error));
    fuzz_require(again.records.count == 0 && map_count(&known) == 0);
    document_free(&again);
    document_free(&document);
    ledger_free(ledger);
    return 0;
}
