/* Looks up values in a JSON tree. */
#include "base/json.h"

#include "base/mem.h"

/* Up to this many members, comparing every pair is quicker than sorting. */
#define FEW_MEMBERS 16

static const cJSON *member(const cJSON *object, struct slice key)
{
    if (!cJSON_IsObject(object)) {
        return NULL;
    }
    JSON_EACH (item, object) {
        /* Most keys differ in their first byte, which spares measuring them. */
        if ((key.len == 0 || key.data[0] == item->string[0]) && slice_is(key, item->string)) {
            return cJSON_IsNull(item) ? NULL : item;
        }
    }
    return NULL;
}

const cJSON *json_get(const cJSON *object, const char *key)
{
    return member(object, slice_of(key));
}

const cJSON *json_at(const cJSON *object, const char *path)
{
    for (struct slice rest = slice_of(path); object != NULL && rest.len > 0;) {
        object = member(object, slice_split(&rest, '.'));
    }
    return cJSON_IsNull(object) ? NULL : object;
}

const char *json_text(const cJSON *object, const char *path)
{
    return cJSON_GetStringValue(json_at(object, path));
}

bool json_number(const cJSON *object, const char *path, double *value)
{
    const cJSON *found = json_at(object, path);
    if (!cJSON_IsNumber(found)) {
        return false;
    }
    *value = cJSON_GetNumberValue(found);
    return true;
}

bool json_bool(const cJSON *object, const char *path, bool *value)
{
    const cJSON *found = json_at(object, path);
    if (!cJSON_IsBool(found)) {
        return false;
    }
    *value = cJSON_IsTrue(found);
    return true;
}

const cJSON *json_first(const cJSON *parent)
{
    return parent != NULL ? parent->child : NULL;
}

size_t json_count(const cJSON *parent)
{
    size_t count = 0;
    JSON_EACH (item, parent) {
        count++;
    }
    return count;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

static const cJSON *first_repeat_of(const cJSON *original)
{
    for (const cJSON *later = original->next; later != NULL; later = later->next) {
        if (later->string[0] == original->string[0] &&
            strcmp(later->string, original->string) == 0) {
            return later;
        }
    }
    return NULL;
}

const cJSON *json_repeated_member(const cJSON *object)
{
    size_t count = json_count(object);
    const cJSON *repeat = NULL;
    if (count <= FEW_MEMBERS) {
        for (const cJSON *item = json_first(object); item != NULL && repeat == NULL;
             item = item->next) {
            repeat = first_repeat_of(item);
        }
        return repeat;
    }
    AUTO_FREE const cJSON **sorted = mem_array(count, sizeof *sorted);
    size_t filled = 0;
    JSON_EACH (item, object) {
        sorted[filled++] = item;
    }
    mem_sort(sorted, count, sizeof *sorted, compare_keys);
    for (size_t i = 1; i < count; i++) {
        if (compare_keys(&sorted[i - 1], &sorted[i]) == 0) {
            return first_repeat_of(cJSON_GetObjectItemCaseSensitive(object, sorted[i]->string));
        }
    }
    return NULL;
}

cJSON *json_add_object(cJSON *array)
{
    cJSON *object = mem_check(cJSON_CreateObject());
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_free_pointer(cJSON **tree)
{
    cJSON_Delete(*tree);
}
