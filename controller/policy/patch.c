#include "policy/patch.h"

#include "model/record.h"

static cJSON *placements_json(struct placements placements)
{
    if (placements.count == 0) {
        return cJSON_CreateNull();
    }
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < placements.count; i++) {
        const struct placement *placement = &placements.items[i];
        cJSON *entry = json_add_object(list);
        cJSON_AddStringToObject(entry, "clusterName", placement->cluster);
        if (placement->name != NULL) {
            cJSON_AddStringToObject(entry, "name", placement->name);
        }
        if (placement->namespace != NULL) {
            cJSON_AddStringToObject(entry, "namespace", placement->namespace);
        }
    }
    return list;
}

static void add_status(struct patches *patches, const struct decision *decision)
{
    if (decision->write_status) {
        cJSON *fields = cJSON_CreateObject();
        if (!placements_equal(decision->placements, decision->handle->cached)) {
            cJSON_AddItemToObject(fields, "placements", placements_json(decision->placements));
        }
        cJSON_AddItemToObject(fields, "scoring", record_json(&decision->record));
        patches->items[patches->count++] = (struct patch){.status = true, .fields = fields};
    }
}

cJSON *patch_of_score(struct score score)
{
    cJSON *fields = cJSON_CreateObject();
    cJSON_AddItemToObject(fields, "preferenceScore", score_json(score));
    return fields;
}

static void add_spec(struct patches *patches, const struct decision *decision)
{
    if (decision->action == ACTION_PATCH) {
        patches->items[patches->count++] =
            (struct patch){.fields = patch_of_score(decision->score)};
    }
}

struct patches patches_of(const struct decision *decision)
{
    /* A score of ours is never on a handle without its record. */
    struct patches patches = {0};
    if (decision->record.state == RECORD_PRESENT) {
        add_status(&patches, decision);
        add_spec(&patches, decision);
    } else {
        add_spec(&patches, decision);
        add_status(&patches, decision);
    }
    return patches;
}

void patches_free(struct patches *patches)
{
    for (size_t i = 0; i < patches->count; i++) {
        cJSON_Delete(patches->items[i].fields);
    }
    *patches = (struct patches){0};
}
