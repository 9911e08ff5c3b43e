/* A file's bytes, read as JSON, as YAML and as a capacity file. */
#include "fuzz.h"

#include "base/file.h"
#include "base/yaml.h"
#include "figures/join.h"
#include "figures/measurements.h"

/* Whatever was read can be written as JSON, which reads back as the same. */
static void check_round_trip(cJSON *tree)
{
    if (tree == NULL) {
        return;
    }
    AUTO_BUF struct buf first = {0};
    AUTO_BUF struct buf second = {0};
    json_write(&first, tree);
    cJSON_Delete(tree);

    struct error error;
    struct json_rules rules = {.max_depth = 2 * JSON_DEPTH_DEFAULT, .keep_number_text = true};
    AUTO_JSON cJSON *again = json_parse(buf_slice(&first), &rules, &error);
    fuzz_require(again != NULL);
    json_write(&second, again);
    fuzz_require(slice_equal(buf_slice(&first), buf_slice(&second)));
}

static void check_capacity(struct slice text)
{
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    struct capacity_file file;
    if (!capacity_parse(text, &arena, &file, &error)) {
        return;
    }
    static const struct measurements none;
    const struct join_inputs inputs = {
        .file = &file,
        .servers = arena_array(&arena, file.server_count, sizeof *inputs.servers),
        .measurements = &none,
        .wall = 1};
    struct capacity capacity = figures_join(&inputs, &arena).capacity;
    struct candidate *all = arena_array(&arena, capacity.count, sizeof *all);
    for (size_t i = 0; i < capacity.count; i++) {
        all[i].name = capacity.clusters[i].name;
    }
    struct ranking ranking = capacity_rank(&capacity, all, capacity.count, 0, &arena);
    double previous = 100;
    for (size_t i = 0; i < ranking.ranked.count; i++) {
        double score = ranking.ranked.items[i].score;
        fuzz_require(score >= 0 && score <= previous);
        previous = score;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF struct buf text = {0};
    buf_add(&text, data, size);
    struct error error;
    check_round_trip(
        json_parse(buf_slice(&text), &(struct json_rules){.replace_nul = true}, &error));
    if (file_decode(&text, &error)) {
        check_round_trip(yaml_parse_dump(buf_slice(&text), &error));
        check_capacity(buf_slice(&text));
    }
    return 0;
}
