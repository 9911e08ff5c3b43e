/*
 * Prometheus's answers, one on each line, through polls to the clusters' figures. A "#" at the
 * start chooses a preset, and a line that starts with "<" is stored totals.
 */
#include "fuzz.h"

#include <math.h>

#include "base/text.h"
#include "figures/join.h"
#include "figures/measurements.h"

static const char capacity_file[] =
    "prometheus:\n"
    "  url: http://hub\n"
    "  timestampQuery: t\n"
    "  queries: {cpu: {capacity: c, used: u, utilization: s}, gpu: {capacity: c, used: u}}\n"
    "clusters: [{name: a, cpu: {capacity: 100}}]\n";

static const char preset_file[] = "prometheus: {url: 'http://hub', preset: kube-prometheus}";

static void check_figures(const struct measurements *measurements, const struct capacity_file *file,
                          bool has_stored, nanos wall)
{
    AUTO_ARENA struct arena arena = {0};
    const struct server_status server = {0};
    const struct join_inputs inputs = {
        .file = file, .servers = &server, .measurements = measurements, .wall = wall};
    struct capacity capacity = figures_join(&inputs, &arena).capacity;
    for (size_t i = 0; i < capacity.count; i++) {
        const struct capacity_cluster *cluster = &capacity.clusters[i];
        fuzz_require(text_is_valid(slice_of(cluster->name)));
        if (cluster->exclusion != CAPACITY_ELIGIBLE) {
            fuzz_require(cluster->reason != NULL && text_is_valid(slice_of(cluster->reason)));
            continue;
        }
        const struct capacity_resource *cpu = capacity_find_resource(cluster, "cpu");
        /* Stored totals may be from a file that asked for other resources. */
        fuzz_require(cpu != NULL ? capacity_resource_counts(cpu) && cpu->used >= 0 : has_stored);
        fuzz_require(isfinite(capacity_load(cluster)));
        fuzz_require(cluster->observed <= wall && wall - cluster->observed < 15 * MINUTE);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    struct capacity_file file;
    struct slice rest = {(const char *)data, size};
    const char *text = slice_skip(&rest, "#") ? preset_file : capacity_file;
    fuzz_require(capacity_parse(slice_of(text), &arena, &file, &error));

    struct measurements measurements = {0};
    bool has_stored = false;
    for (nanos wall = HOUR; rest.len > 0; wall += 5 * MINUTE) {
        if (slice_skip(&rest, "<")) {
            AUTO_JSON cJSON *stored = json_parse(slice_split(&rest, '\n'), NULL, &error);
            measurements_import(&measurements, &file, stored, wall);
            has_stored = true;
        }
        struct poll poll = poll_start(file.unlisted.prometheus, wall);
        bool good = true;
        while (good && poll.query->text != NULL) {
            int status = slice_skip(&rest, "!") ? 403 : 200;
            good = poll_add_answer(&poll, status, slice_split(&rest, '\n'), &error);
        }
        if (good) {
            measurements_update(&measurements, &file, &poll);
        } else {
            fuzz_require(text_is_valid(slice_of(error.message)));
        }
        poll_free(&poll);
        check_figures(&measurements, &file, has_stored, wall);
        cJSON_Delete(measurements_export(&measurements, &file, wall));
    }
    measurements_free(&measurements);
    return 0;
}
