#include "model/record.h"

#include "base/text.h"

static const char *const source_names[] = {
    [SOURCE_STATUS] = "found",
    [SOURCE_PROVISION_DATA] = "provisionData",
    [SOURCE_SUBJECTS] = "subjects",
};

static enum placement_source read_source(const cJSON *handle)
{
    const char *name = json_text(handle, "status.scoring.placementsFrom");
    for (size_t i = SOURCE_STATUS; i < ARRAY_LEN(source_names); i++) {
        if (text_equal(name, source_names[i])) {
            return (enum placement_source)i;
        }
    }
    return SOURCE_NONE;
}

static struct clusters read_clusters(struct reader *reader, const cJSON *handle)
{
    const cJSON *list = reader_list(reader, handle, "status.scoring.clusters", MODEL_LIST_MAX);
    const char **names = reader_alloc(reader, json_count(list), sizeof *names);
    size_t count = 0;
    JSON_EACH (entry, list) {
        const char *name = reader_name_of(reader, entry, "an entry of status.scoring.clusters");
        if (name != NULL) {
            names[count++] = name;
        }
    }
    return clusters_of(names, count);
}

static struct references read_references(struct reader *reader, const cJSON *handle)
{
    const cJSON *list = reader_list(reader, handle, "status.scoring.subjects", MODEL_LIST_MAX);
    struct reference *items = reader_alloc(reader, json_count(list), sizeof *items);
    size_t count = 0;
    JSON_EACH (entry, list) {
        items[count++] = reader_reference(reader, entry, "status.scoring.subjects", NULL);
    }
    return (struct references){items, count};
}

struct record record_read(struct reader *reader, const cJSON *handle)
{
    struct record record = {0};
    if (json_first(reader_object(reader, handle, "status.scoring")) == NULL) {
        return record;
    }
    int64_t version = reader_whole(reader, handle, "status.scoring.version");
    if (version > RECORD_VERSION) {
        return (struct record){.state = RECORD_LATER};
    }
    if (version == 0) {
        reader_fail(reader, "status.scoring has no version");
    }
    record.state = RECORD_PRESENT;
    record.score = reader_score(reader, handle, "status.scoring.score");
    record.previous = reader_score(reader, handle, "status.scoring.previous");
    record.original = reader_score(reader, handle, "status.scoring.original");
    record.generation = reader_whole(reader, handle, "status.scoring.generation");
    record.serial = reader_whole(reader, handle, "status.scoring.serial");
    record.is_past_limit =
        reader_condition(reader, handle, "status.scoring.pastLimit") == CONDITION_TRUE;
    record.is_promoted =
        reader_condition(reader, handle, "status.scoring.promoted") == CONDITION_TRUE;
    record.source = read_source(handle);
    record.clusters = read_clusters(reader, handle);
    record.subjects = read_references(reader, handle);
    return record;
}

cJSON *score_json(struct score score)
{
    return score.present ? cJSON_CreateNumber(score.value) : cJSON_CreateNull();
}

static cJSON *references_json(struct references references)
{
    if (references.count == 0) {
        return cJSON_CreateNull();
    }
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < references.count; i++) {
        cJSON *entry = json_add_object(list);
        cJSON_AddStringToObject(entry, "namespace", references.items[i].namespace);
        cJSON_AddStringToObject(entry, "name", references.items[i].name);
    }
    return list;
}

cJSON *record_json(const struct record *record)
{
    if (record->state != RECORD_PRESENT) {
        return cJSON_CreateNull();
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "version", RECORD_VERSION);
    cJSON_AddItemToObject(json, "score", score_json(record->score));
    cJSON_AddItemToObject(json, "previous", score_json(record->previous));
    cJSON_AddItemToObject(json, "original", score_json(record->original));
    cJSON_AddNumberToObject(json, "generation", (double)record->generation);
    cJSON_AddItemToObject(json, "serial",
                          score_json((struct score){record->serial > 0, (double)record->serial}));
    cJSON_AddItemToObject(json, "pastLimit",
                          record->is_past_limit ? cJSON_CreateTrue() : cJSON_CreateNull());
    cJSON_AddItemToObject(json, "promoted",
                          record->is_promoted ? cJSON_CreateTrue() : cJSON_CreateNull());
    cJSON *clusters = cJSON_AddArrayToObject(json, "clusters");
    for (size_t i = 0; i < record->clusters.count; i++) {
        cJSON_AddItemToArray(clusters, cJSON_CreateString(record->clusters.items[i]));
    }
    cJSON_AddItemToObject(json, "placementsFrom",
                          record->source != SOURCE_NONE
                              ? cJSON_CreateString(source_names[record->source])
                              : cJSON_CreateNull());
    cJSON_AddItemToObject(json, "subjects", references_json(record->subjects));
    return json;
}

bool record_equal(const struct record *a, const struct record *b)
{
    return a->state == b->state && a->source == b->source && score_equal(a->score, b->score) &&
           score_equal(a->previous, b->previous) && score_equal(a->original, b->original) &&
           a->generation == b->generation && a->serial == b->serial &&
           a->is_past_limit == b->is_past_limit && a->is_promoted == b->is_promoted &&
           clusters_equal(a->clusters, b->clusters) && references_cover(a->subjects, b->subjects) &&
           references_cover(b->subjects, a->subjects);
}

/* Whether the record announces a score that has not reached the spec. */
static bool record_is_pending(const struct handle *handle)
{
    const struct record *record = &handle->record;
    /* To land and then be reverted takes two changes of the spec. An earlier generation is that of
     * a handle restored from a backup, and says nothing; the score is then left as someone else's.
     */
    return record->state == RECORD_PRESENT && !score_equal(handle->score, record->score) &&
           score_equal(handle->score, record->previous) &&
           handle->generation >= record->generation && handle->generation < record->generation + 2;
}

bool record_is_current(const struct handle *handle)
{
    return record_is_pending(handle) || (handle->record.state == RECORD_PRESENT &&
                                         score_equal(handle->score, handle->record.score));
}

struct record record_announce(const struct handle *handle, struct record record, struct score score)
{
    if (!record_is_current(handle)) {
        record.original = handle->score;
    } else if (score_equal(score, record.score) && score_equal(score, handle->score)) {
        return record;
    }
    record.state = RECORD_PRESENT;
    record.score = score;
    record.previous = handle->score;
    record.generation = handle->generation;
    return record;
}
