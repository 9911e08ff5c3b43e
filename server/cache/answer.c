#include "cache/answer.h"

#include "base/hash.h"
#include "base/mem.h"
#include "ranking/ranking_json.h"
#include "ranking/ranking_proto.h"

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

/* Each of these two copies to `*room`, and moves that past the copy. */
static struct slice append_bytes(char **room, struct slice bytes)
{
    struct slice copy = {*room, bytes.len};
    if (bytes.len > 0) {
        *room = mempcpy(*room, bytes.data, bytes.len);
    }
    return copy;
}

static struct ranking append_ranking(char **room, const struct ranking *ranking, size_t size)
{
    *room += size;
    return ranking_copy(ranking, *room - size);
}

static size_t aligned_size(const struct ranking *ranking)
{
    size_t alignment = alignof(struct ranking_row);
    return (ranking_size(ranking) + alignment - 1) / alignment * alignment;
}

struct answer *answer_new(const struct answer_source *source, const struct drains *drains)
{
    uint64_t digest = drains_digest(drains, source->key);
    bool is_drained = digest != 0;
    AUTO_ARENA struct arena arena = {0};
    struct ranking ranking =
        is_drained ? drains_apply(drains, source->key, source->ranking, &arena) : *source->ranking;

    AUTO_BUF struct buf json = {0}; /* stays empty if callers get the scheduler's own text */
    if (source->json.len == 0) {
        ranking_json_write(&json, &ranking);
    } else if (is_drained) {
        ranking_json_rewrite(&json, source->json, &ranking);
    }
    AUTO_BUF struct buf proto = {0};
    ranking_proto_write(&proto, &ranking);

    size_t original_size = aligned_size(source->ranking);
    size_t drained_size = is_drained ? aligned_size(&ranking) : 0;
    size_t size = sizeof(struct answer) + original_size + drained_size + source->key.len +
                  source->json.len + json.len + proto.len;
    struct answer *answer = mem_alloc(size);
    char *room = answer->bytes;
    answer->original = append_ranking(&room, source->ranking, original_size);
    answer->ranking = is_drained ? append_ranking(&room, &ranking, drained_size) : answer->original;
    answer->key = append_bytes(&room, source->key);
    answer->original_json = append_bytes(&room, source->json);
    answer->json = json.len > 0 ? append_bytes(&room, buf_slice(&json)) : answer->original_json;
    answer->proto = append_bytes(&room, buf_slice(&proto));
    answer->fetched = source->fetched;
    answer->fetched_wall = source->fetched_wall;
    answer->generation = source->generation;
    answer->digest = hash_rows(&ranking.ranked, 'r') + hash_rows(&ranking.excluded, 'x');
    answer->drains_digest = digest;
    answer->size = size;
    atomic_init(&answer->drains_version, drains->version);
    atomic_init(&answer->references, 1);
    return answer;
}

struct answer *answer_with_drains(struct answer *answer, const struct drains *drains)
{
    if (drains_digest(drains, answer->key) == answer->drains_digest) {
        answer->drains_version = drains->version;
        return answer_hold(answer);
    }
    struct answer_source source = {.key = answer->key,
                                   .ranking = &answer->original,
                                   .json = answer->original_json,
                                   .fetched = answer->fetched,
                                   .fetched_wall = answer->fetched_wall,
                                   .generation = answer->generation};
    return answer_new(&source, drains);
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

void answer_write_original(const struct answer *answer, struct buf *out)
{
    if (answer->original_json.len > 0) {
        buf_add_slice(out, answer->original_json);
    } else {
        ranking_json_write(out, &answer->original);
    }
}
