#include "fleet/place_request.h"

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"

/* No machine room has this many. It catches an amount of memory that was given as cpu. */
#define CORES_MAX 1e8

static bool check_length(const char *field, const char *text, struct error *error)
{
    return strlen(text) <= CANDIDATE_NAME_MAX ||
           FAIL(error, "%s is longer than %d bytes", field, CANDIDATE_NAME_MAX);
}

static bool read_amount(const char *resource, const char *text, double *amount, struct error *error)
{
    size_t bytes = 0;
    if (!units_parse_quantity(text, amount, error) ||
        (strcmp(resource, "memory") == 0 && !units_parse_size(text, &bytes, error))) {
        return false;
    }
    double most = strcmp(resource, "cpu") == 0 ? CORES_MAX : WORK_AMOUNT_MAX;
    return *amount < most || FAIL(error, "\"%.40s\" is too large", text);
}

static bool read_size(const Scoring__V1__PlaceRequest *message, struct arena *arena,
                      struct work_size *size, struct error *error)
{
    if (message->n_resources > CAPACITY_RESOURCES_MAX) {
        return FAIL(error, "resources has more than %d entries", CAPACITY_RESOURCES_MAX);
    }
    struct work_amount *items = arena_array(arena, message->n_resources, sizeof *items);
    double largest = 0;
    for (size_t i = 0; i < message->n_resources; i++) {
        const char *name = items[i].resource = message->resources[i]->key;
        if (!check_length("a name in resources", name, error)) {
            return false;
        }
        for (size_t j = 0; j < i; j++) {
            if (strcmp(items[j].resource, name) == 0) {
                return FAIL(error, "resources.%s is given twice", name);
            }
        }
        if (!read_amount(name, message->resources[i]->value, &items[i].amount, error)) {
            return FAIL_WRAP(error, "resources.%s", name);
        }
        largest = MAX(largest, items[i].amount);
    }
    *size = (struct work_size){items, message->n_resources};
    return largest > 0 ||
           FAIL(error, "resources needs an amount above 0, such as {\"cpu\": \"16\"}");
}

static bool read_candidates(const Scoring__V1__PlaceRequest *message, struct arena *arena,
                            struct placement_request *request, struct error *error)
{
    if (message->n_candidates > CANDIDATES_MAX) {
        return FAIL(error, "there are more than %d candidates", CANDIDATES_MAX);
    }
    const char **names = arena_array(arena, message->n_candidates, sizeof *names);
    for (size_t i = 0; i < message->n_candidates; i++) {
        names[i] = message->candidates[i]->name;
        if (names[i][0] == '\0' || strlen(names[i]) > CANDIDATE_NAME_MAX) {
            return FAIL(error, "candidates[%zu] needs a name of 1 to %d bytes", i,
                        CANDIDATE_NAME_MAX);
        }
    }
    mem_sort(names, message->n_candidates, sizeof *names, text_compare_pointers);
    request->candidates = names;
    for (size_t i = 0; i < message->n_candidates; i++) {
        if (i == 0 || strcmp(names[i], names[i - 1]) != 0) {
            names[request->candidate_count++] = names[i];
        }
    }
    return true;
}

static bool check_labels(const char *field, struct label_list labels, struct error *error)
{
    if (labels.count > CAPACITY_LABELS_MAX) {
        return FAIL(error, "%s has more than %d entries", field, CAPACITY_LABELS_MAX);
    }
    for (size_t i = 0; i < labels.count; i++) {
        if (!check_length("a name", labels.items[i].name, error) ||
            !check_length("a value", labels.items[i].value, error)) {
            return FAIL_WRAP(error, "%s", field);
        }
    }
    return true;
}

static bool read_labels(const Scoring__V1__PlaceRequest *message, struct arena *arena,
                        struct placement_request *request, struct error *error)
{
    struct capacity_label *required =
        arena_array(arena, message->n_require_labels, sizeof *required);
    for (size_t i = 0; i < message->n_require_labels; i++) {
        required[i] = (struct capacity_label){message->require_labels[i]->key,
                                              message->require_labels[i]->value};
    }
    struct capacity_label *preferred =
        arena_array(arena, message->n_prefer_labels, sizeof *preferred);
    for (size_t i = 0; i < message->n_prefer_labels; i++) {
        preferred[i] = (struct capacity_label){message->prefer_labels[i]->key,
                                               message->prefer_labels[i]->value};
    }
    request->required = (struct label_list){required, message->n_require_labels};
    request->preferred = (struct label_list){preferred, message->n_prefer_labels};
    return check_labels("require_labels", request->required, error) &&
           check_labels("prefer_labels", request->preferred, error);
}

static bool read_hold(const char *text, nanos *hold, struct error *error)
{
    *hold = PLACE_HOLD_DEFAULT;
    if (text[0] != '\0' && !units_parse_duration(text, hold, error)) {
        return FAIL_WRAP(error, "hold");
    }
    return (*hold >= MILLISECOND && *hold <= RESERVATION_HOLD_MAX) ||
           FAIL(error, "hold must be from 1ms to %s; dry_run reserves nothing",
                units_format_duration(RESERVATION_HOLD_MAX).text);
}

bool place_request_read(const Scoring__V1__PlaceRequest *message, struct arena *arena,
                        struct placement_request *request, nanos *hold, struct error *error)
{
    *request = (struct placement_request){0};
    return read_size(message, arena, &request->size, error) &&
           read_candidates(message, arena, request, error) &&
           read_labels(message, arena, request, error) && read_hold(message->hold, hold, error) &&
           check_length("request_id", message->request_id, error);
}
