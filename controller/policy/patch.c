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

/* The patch requires the handle's very version, so it need not repeat what the record holds. */
cJSON *patch_of_status(const struct decision *decision)
{
    cJSON *fields = cJSON_CreateObject();
    if (!placements_equal(decision->placements, decision->handle->cached)) {
        cJSON_AddItemToObject(fields, "placements", placements_json(decision->placements));
    }
    cJSON *record = record_json(&decision->record);
    AUTO_JSON cJSON *held = record_json(&decision->handle->record);
    JSON_EACH (member, held) {
        if (cJSON_Compare(member, json_get(record, member->string), true)) {
            cJSON_DeleteItemFromObjectCaseSensitive(record, member->string);
        }
    }
    cJSON_AddItemToObject(fields, "scoring", record);
    return fields;
}

cJSON *patch_of_spec(struct score score)
{
    cJSON *fields = cJSON_CreateObject();
    cJSON_AddItemToObject(fields, "preferenceScore", score_json(score));
    return fields;
}

struct patches patches_of(const struct decision *decision)
{
    if (decision->action != ACTION_PATCH) {
        return (struct patches){{PATCH_STATUS}, decision->write_status ? 1 : 0};
    }
    if (!decision->write_status) {
        return (struct patches){{PATCH_SPEC}, 1};
    }
    /* A score of ours is never on a handle without its record. */
    return decision->record.state == RECORD_PRESENT
               ? (struct patches){{PATCH_STATUS, PATCH_SPEC}, 2}
               : (struct patches){{PATCH_SPEC, PATCH_STATUS}, 2};
}
