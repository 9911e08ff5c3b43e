#include "fleet/place_request.h"

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"

/* No machine room has this many. It catches an amount of memory that was given as cpu. */
#define CORES_MAX 1e8
#define POOL_NAME_MAX (63 + 1 + 253) /* as Kubernetes allows */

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
            if (work_same_resource(items[j].resource, name)) {
                return FAIL(error, "resources.%s is given twice", name);
            }
        }
        if (!read_amount(name, message->resources[i]->value, &items[i].amount, error)) {
            return FAIL_WRAP(error, "resources.%s", name);
        }
        largest = MAX(largest, items[i].amount);
    }
    *size = (struct work_size){items, message->n_resources};
    bool is_implied = message->pool[0] != '\0' || message->booking[0] != '\0';
    return largest > 0 || (is_implied && size->count == 0) ||
           FAIL(error, "resources needs an amount above 0, such as {\"cpu\": \"16\"}");
}

/* The list is sorted, and has no repeats. */
static bool read_names(const char *field, char *const *given, size_t count, size_t most,
                       struct arena *arena, struct name_list *list, struct error *error)
{
    if (count > most) {
        return FAIL(error, "there are more than %zu %s", most,
                    strcmp(field, "exclude") == 0 ? "names in exclude" : field);
    }
    const char **names = arena_array(arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = given[i];
        if (names[i][0] == '\0' || strlen(names[i]) > CANDIDATE_NAME_MAX) {
            return FAIL(error, "%s[%zu] needs a name of 1 to %d bytes", field, i,
                        CANDIDATE_NAME_MAX);
        }
    }
    mem_sort(names, count, sizeof *names, text_compare_pointers);
    *list = (struct name_list){names, 0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(names[i], names[i - 1]) != 0) {
            names[list->count++] = names[i];
        }
    }
    return true;
}

static bool read_lists(const Scoring__V1__PlaceRequest *message, struct arena *arena,
                       struct placement_request *request, struct error *error)
{
    char **candidates = arena_array(arena, message->n_candidates, sizeof *candidates);
    for (size_t i = 0; i < message->n_candidates; i++) {
        candidates[i] = message->candidates[i]->name;
    }
    return read_names("candidates", candidates, message->n_candidates, CANDIDATES_MAX, arena,
                      &request->candidates, error) &&
           read_names("exclude", message->exclude, message->n_exclude, CANDIDATES_MAX, arena,
                      &request->exclude, error) &&
           read_names("tolerations", message->tolerations, message->n_tolerations,
                      PLACE_TOLERATIONS_MAX, arena, &request->tolerations, error);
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

static bool read_number(const char *field, bool is_given, uint32_t value, uint32_t most,
                        size_t *number, struct error *error)
{
    *number = is_given ? value : 0;
    return !is_given || (value >= 1 && value <= most) ||
           FAIL(error, "%s must be from 1 to %u, not %u", field, most, value);
}

static bool read_strategy(const char *text, enum placement_strategy *strategy, struct error *error)
{
    *strategy = strcmp(text, "most_copies") == 0 ? PLACEMENT_MOST_COPIES : PLACEMENT_LEVEL;
    return *strategy != PLACEMENT_LEVEL || text[0] == '\0' || strcmp(text, "level") == 0 ||
           FAIL(error, "strategy must be level or most_copies, not \"%.40s\"", text);
}

static bool read_durations(const Scoring__V1__PlaceRequest *message,
                           struct placement_request *request, struct error *error)
{
    if (message->hold[0] != '\0') {
        if (!units_parse_duration(message->hold, &request->hold, error)) {
            return FAIL_WRAP(error, "hold");
        }
        if (request->hold < MILLISECOND || request->hold > PLACE_HOLD_MAX) {
            return FAIL(error, "hold must be from 1ms to %s",
                        units_format_duration(PLACE_HOLD_MAX).text);
        }
    }
    if (message->lifetime[0] == '\0') {
        return true;
    }
    if (!units_parse_duration(message->lifetime, &request->lifetime, error)) {
        return FAIL_WRAP(error, "lifetime");
    }
    return request->lifetime > 0 || FAIL(error, "lifetime must be above 0");
}

static bool read_start(const Google__Protobuf__Timestamp *start, nanos *wall, struct error *error)
{
    if (start == NULL) {
        return true;
    }
    if (start->nanos < 0 || start->nanos >= SECOND) {
        return FAIL(error, "start is not a valid time");
    }
    /* Any time that is out of range stays so, and the sum cannot overflow. */
    nanos seconds = MIN(MAX(start->seconds, 1), INT64_MAX / SECOND / 2);
    *wall = seconds * SECOND + start->nanos - start->nanos % MILLISECOND;
    return true;
}

static bool read_purpose(const Scoring__V1__PlaceRequest *message,
                         struct placement_request *request, struct error *error)
{
    request->booking = message->booking[0] != '\0' ? message->booking : NULL;
    request->pool = message->pool[0] != '\0' ? message->pool : NULL;
    if (request->booking != NULL && (request->count != 0 || request->start != 0)) {
        return FAIL(error, "booking takes one seat now, so it goes with neither count nor start");
    }
    const char *slash = strchr(message->pool, '/');
    if (request->pool != NULL && (slash == NULL || slash == message->pool || slash[1] == '\0' ||
                                  strlen(message->pool) > POOL_NAME_MAX)) {
        return FAIL(error, "pool must be NAMESPACE/NAME, not \"%.40s\"", message->pool);
    }
    return check_length("booking", message->booking, error);
}

bool place_request_parse(const Scoring__V1__PlaceRequest *message, struct arena *arena,
                         struct placement_request *request, struct error *error)
{
    *request = (struct placement_request){0};
    return read_size(message, arena, &request->size, error) &&
           read_number("parts", message->optional_parts_case != 0, message->parts, PLACE_PARTS_MAX,
                       &request->parts, error) &&
           read_number("count", message->optional_count_case != 0, message->count, PLACE_COUNT_MAX,
                       &request->count, error) &&
           read_lists(message, arena, request, error) &&
           read_labels(message, arena, request, error) &&
           read_strategy(message->strategy, &request->strategy, error) &&
           read_durations(message, request, error) &&
           read_start(message->start, &request->start, error) &&
           read_purpose(message, request, error) &&
           check_length("request_id", message->request_id, error);
}

bool place_request_check_start(const struct placement_request *request, nanos now,
                               struct error *error)
{
    if (request->start != 0 && request->start <= now) {
        return FAIL(error, "start is in the past: it is now %s", clock_format(now, 0).text);
    }
    return request->start <= now + PLACE_START_DAYS_MAX * (24 * HOUR) ||
           FAIL(error, "start is more than %d days ahead", PLACE_START_DAYS_MAX);
}

bool place_request_take_seat(struct placement_request *request,
                             const struct placement_request *booked, struct cluster_counts seats,
                             nanos end, struct error *error)
{
    for (size_t i = 0; i < request->size.count; i++) {
        const struct work_amount *asked = &request->size.items[i];
        double held = work_size_amount(booked->size, asked->resource);
        if (asked->amount > held) {
            return FAIL(error, "resources.%s is more than the %s that a seat of this booking has",
                        asked->resource, units_format_quantity(held).text);
        }
    }
    request->size = booked->size;
    request->parts = booked->parts != 0 ? booked->parts : request->parts;
    request->tolerations = booked->tolerations;
    request->candidates = request->candidates.count > 0 ? request->candidates : booked->candidates;
    request->exclude = request->exclude.count > 0 ? request->exclude : booked->exclude;
    request->required = request->required.count > 0 ? request->required : booked->required;
    request->preferred = request->preferred.count > 0 ? request->preferred : booked->preferred;
    request->seats = seats;
    request->booking_end = end;
    return true;
}
