#include "load/work_size.h"

#include "base/text.h"
#include "base/units.h"
#include "load/capacity.h"

bool name_list_has(struct name_list names, const char *name)
{
    for (size_t i = 0; i < names.count; i++) {
        if (strcmp(names.items[i], name) == 0) {
            return true;
        }
    }
    return false;
}

struct name_list name_list_copy(struct name_list names, struct arena *arena)
{
    const char **items = arena_array(arena, names.count, sizeof *items);
    for (size_t i = 0; i < names.count; i++) {
        items[i] = arena_text(arena, names.items[i]);
    }
    return (struct name_list){items, names.count};
}

static const struct work_amount *find(struct work_size size, const char *resource)
{
    for (size_t i = 0; i < size.count; i++) {
        if (work_same_resource(size.items[i].resource, resource)) {
            return &size.items[i];
        }
    }
    return NULL;
}

double work_size_amount(struct work_size size, const char *resource)
{
    const struct work_amount *found = find(size, resource);
    return found != NULL ? found->amount : 0;
}

static bool parse_amount(struct slice pair, struct arena *arena, struct work_amount *result,
                         struct error *error)
{
    struct slice name = slice_trim(slice_split(&pair, '='));
    struct slice quantity = slice_trim(pair);
    if (name.len == 0 || quantity.len == 0 || !text_is_token(name)) {
        return FAIL(error, "expected RESOURCE=AMOUNT pairs, such as cpu=6,memory=24Gi");
    }
    result->resource = arena_copy(arena, name);
    if (!units_parse_quantity(arena_copy(arena, quantity), &result->amount, error)) {
        return FAIL_WRAP(error, "%s", result->resource);
    }
    return result->amount <= WORK_AMOUNT_MAX ||
           FAIL(error, "%s is over the limit of %g", result->resource, WORK_AMOUNT_MAX);
}

bool work_size_parse(const char *text, struct arena *arena, struct work_size *size,
                     struct error *error)
{
    struct work_amount *items = arena_array(arena, CAPACITY_RESOURCES_MAX, sizeof *items);
    struct work_size parsed = {items, 0};
    double largest = 0;
    struct slice rest = slice_trim(slice_of(text));
    do {
        if (parsed.count == CAPACITY_RESOURCES_MAX) {
            return FAIL(error, "it names more than %d resources", CAPACITY_RESOURCES_MAX);
        }
        struct work_amount *item = &items[parsed.count];
        if (!parse_amount(slice_split(&rest, ','), arena, item, error)) {
            return false;
        }
        if (find(parsed, item->resource) != NULL) {
            return FAIL(error, "%s is given twice", item->resource);
        }
        largest = MAX(largest, item->amount);
        parsed.count++;
    } while (rest.len > 0);
    if (largest == 0) {
        return FAIL(error, "some amount must be above 0");
    }
    *size = parsed;
    return true;
}
