#include "cache/answer.h"

#include "base/hash.h"
#include "base/log.h"
#include "ranking/ranking_json.h"
#include "ranking/ranking_proto.h"

/* Everything read here was validated when it came, so an error is a fault of ours. */
static _Noreturn void fail_invariant(const struct error *error)
{
    log_error("a validated answer cannot be read", LOG_TEXT("error", error->message));
    abort();
}

static cJSON *parse_valid(struct slice json)
{
    /* No limit on values: a drain adds some to an answer that may have been at the limit. */
    static const struct json_rules rules = {.keep_number_text = true};
    struct error error;
    cJSON *tree = json_parse(json, &rules, &error);
    if (tree == NULL) {
        fail_invariant(&error);
    }
    return tree;
}

static struct ranking read_valid(const cJSON *tree, struct arena *arena)
{
    struct error error;
    struct ranking ranking;
    if (!ranking_json_read(tree, arena, &ranking, &error)) {
        fail_invariant(&error);
    }
    return ranking;
}

/* A sum, so that the order of the rows makes no difference. */
static uint64_t hash_rows(const struct ranking_rows *rows, char list)
{
    AUTO_BUF struct buf text = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct ranking_row *row = &rows->items[i];
        const char *names[] = {row->name, row->handle_name, row->handle_namespace};
        text.len = 0;
        for (size_t j = 0; j < ARRAY_LEN(names); j++) {
            buf_add_text(&text, names[j]);
            buf_add_char(&text, '\0');
        }
        buf_add_char(&text, list);
        buf_add(&text, &row->eligible, sizeof row->eligible);
        buf_add(&text, &row->score, row->has_score ? sizeof row->score : 0);
        sum += hash_bytes(text.data, text.len);
    }
    return sum;
}

static struct slice place(char **room, struct slice bytes)
{
    struct slice placed = {*room, bytes.len};
    if (bytes.len > 0) {
        *room = mempcpy(*room, bytes.data, bytes.len);
    }
    return placed;
}

static struct answer *encode(const struct answer_source *source, struct slice json,
                             const struct ranking *ranking)
{
    AUTO_BUF struct buf proto = {0};
    ranking_proto_write(&proto, ranking);

    bool altered = json.data != source->json.data;
    size_t size = sizeof(struct answer) + source->key.len + json.len + proto.len +
                  (altered ? source->json.len : 0);
    struct answer *answer = mem_alloc(size);
    char *room = answer->bytes;
    answer->key = place(&room, source->key);
    answer->json = place(&room, json);
    answer->proto = place(&room, buf_slice(&proto));
    answer->source = altered ? place(&room, source->json) : answer->json;
    answer->fetched = source->fetched;
    answer->fetched_wall = source->fetched_wall;
    answer->verdict = hash_rows(&ranking->ranked, 'r') + hash_rows(&ranking->excluded, 'x');
    answer->size = size;
    atomic_init(&answer->references, 1);
    return answer;
}

struct answer *answer_new(const struct answer_source *source, const struct drain *drain)
{
    bool drained = drain_touches(drain, source->key);
    if (!drained && source->ranking != NULL) {
        return encode(source, source->json, source->ranking);
    }
    AUTO_JSON cJSON *tree = parse_valid(source->json);
    AUTO_BUF struct buf json = {0};
    if (drained) {
        drain_apply(drain, source->key, tree);
        json_write(&json, tree);
    }
    AUTO_ARENA struct arena arena = {0};
    struct ranking ranking = read_valid(tree, &arena);
    return encode(source, drained ? buf_slice(&json) : source->json, &ranking);
}

struct answer *answer_under(struct answer *answer, const struct drain *drain)
{
    if (answer->source.data == answer->json.data && !drain_touches(drain, answer->key)) {
        return answer_hold(answer);
    }
    struct answer_source source = {.key = answer->key,
                                   .json = answer->source,
                                   .fetched = answer->fetched,
                                   .fetched_wall = answer->fetched_wall};
    return answer_new(&source, drain);
}

struct answer *answer_hold(struct answer *answer)
{
    atomic_fetch_add_explicit(&answer->references, 1, memory_order_relaxed);
    return answer;
}

void answer_release(struct answer *answer)
{
    if (answer != NULL &&
        atomic_fetch_sub_explicit(&answer->references, 1, memory_order_acq_rel) == 1) {
        free(answer);
    }
}

static void copy_texts(struct ranking_rows *rows, struct arena *arena)
{
    for (size_t i = 0; i < rows->count; i++) {
        struct ranking_row *row = &rows->items[i];
        row->name = arena_text(arena, row->name);
        row->handle_name = arena_text(arena, row->handle_name);
        row->handle_namespace = arena_text(arena, row->handle_namespace);
        row->reason = arena_text(arena, row->reason);
        for (size_t j = 0; j < row->part_count; j++) {
            row->parts[j].name = arena_text(arena, row->parts[j].name);
        }
    }
}

struct ranking answer_ranking(const struct answer *answer, struct arena *arena)
{
    AUTO_JSON cJSON *tree = parse_valid(answer->json);
    struct ranking ranking = read_valid(tree, arena);
    copy_texts(&ranking.ranked, arena);
    copy_texts(&ranking.excluded, arena);
    ranking.strategy = arena_text(arena, ranking.strategy);
    ranking.generated_at = arena_text(arena, ranking.generated_at);
    return ranking;
}
