#include "fleet/ranking_records.h"

#include <openssl/sha.h>

#include "base/base64.h"
#include "base/mem.h"
#include "base/text.h"
#include "ranking/ranking_json.h"

#define PRIORITY_CLUSTER 2
#define PRIORITY_REPEAT 1
/* A refresh that changes no score is stored only this often, which spares the store. */
#define RANKING_RENEWAL (30 * SECOND)
#define CLUSTER_RENEWAL HOUR

static void add_hash(struct buf *out, struct slice bytes)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)bytes.data, bytes.len, hash);
    base64_encode(out, (struct slice){(const char *)hash, 18});
}

/* Unlike answer->digest, it is the same in every process. */
static void add_scores_hash(struct buf *out, const struct ranking *ranking)
{
    AUTO_BUF struct buf scores = {0};
    for (size_t i = 0; i < ranking->ranked.count; i++) {
        const struct ranking_row *row = &ranking->ranked.items[i];
        buf_add(&scores, row->name, strlen(row->name) + 1);
        buf_add(&scores, &row->score, sizeof row->score);
        buf_add_char(&scores, row->eligible ? 'y' : 'n');
    }
    add_hash(out, buf_slice(&scores));
}

static bool is_nearly_stored(const struct record *old, const struct ranking_news *news,
                             const char *scores)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *value = record_value(old, &arena);
    nanos behind = news->answer->fetched_wall - record_time(value, "fetched");
    return behind >= 0 && behind < MIN(RANKING_RENEWAL, news->lifetime / 4) &&
           record_time(value, "invalidation") == news->invalidation &&
           text_equal(json_text(value, "scores"), scores);
}

struct record *ranking_record_new(const struct records *records, const struct ranking_news *news)
{
    const struct answer *answer = news->answer;
    AUTO_BUF struct buf key = {0};
    AUTO_BUF struct buf scores = {0};
    add_hash(&key, answer->key);
    add_scores_hash(&scores, &answer->original);
    const struct record *old = records_get(records, KIND_RANKING, buf_text(&key));
    if (old != NULL && is_nearly_stored(old, news, buf_text(&scores))) {
        return NULL;
    }

    /* The request and the answer are kept as the scheduler's own JSON, in strings. */
    AUTO_BUF struct buf request = {0};
    AUTO_BUF struct buf json = {0};
    buf_add_text(&request, "{\"candidates\":");
    ranking_json_write_candidates(&request, answer->key);
    buf_add_char(&request, '}');
    answer_write_original(answer, &json);
    if (request.len + json.len > RANKING_RECORD_MAX) {
        return NULL;
    }
    cJSON *value = cJSON_CreateObject();
    record_add_time(value, "fetched", answer->fetched_wall);
    record_add_time(value, "invalidation", news->invalidation);
    cJSON_AddStringToObject(value, "scores", buf_text(&scores));
    cJSON_AddStringToObject(value, "request", buf_text(&request));
    cJSON_AddStringToObject(value, "answer", buf_text(&json));
    struct record_head head = {
        .kind = KIND_RANKING,
        .key = buf_text(&key),
        .written = records_next_time(records, KIND_RANKING, buf_text(&key), answer->fetched_wall),
        .ends = answer->fetched_wall + news->lifetime,
        .priority = news->is_repeat || old != NULL ? PRIORITY_REPEAT : 0,
    };
    return record_new(head, value);
}

bool ranking_of_record(const struct record *record, struct arena *arena,
                       struct stored_ranking *ranking, struct error *error)
{
    const cJSON *value = record_value(record, arena);
    AUTO_BUF struct buf key = {0};
    bool is_extended = false;
    if (!ranking_json_read_request(slice_of(json_text(value, "request")), &key, &is_extended,
                                   error)) {
        return FAIL_WRAP(error, "request");
    }
    *ranking = (struct stored_ranking){.key = {arena_copy(arena, buf_slice(&key)), key.len},
                                       .json = slice_of(json_text(value, "answer")),
                                       .fetched_wall = record_time(value, "fetched"),
                                       .invalidation = record_time(value, "invalidation")};
    return ranking->fetched_wall != 0 || FAIL(error, "fetched is not a time");
}

struct record *cluster_record_new(const struct records *records, const char *cluster, nanos now)
{
    const struct record *old = records_get(records, KIND_CLUSTER, cluster);
    if (strlen(cluster) > CANDIDATE_NAME_MAX ||
        (record_is_live(old, now) && now - old->head.written < CLUSTER_RENEWAL)) {
        return NULL;
    }
    struct record_head head = {.kind = KIND_CLUSTER,
                               .key = cluster,
                               .written = records_next_time(records, KIND_CLUSTER, cluster, now),
                               .priority = PRIORITY_CLUSTER};
    head.ends = head.written + KNOWN_CLUSTER_LIFETIME;
    return record_new(head, cJSON_CreateObject());
}

struct name_list cluster_records_list(const struct records *records, nanos now, struct arena *arena)
{
    AUTO_FREE struct record **sorted = records_sorted(records, now);
    const char **names = arena_array(arena, KNOWN_CLUSTERS_MAX, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; record_is_live(sorted[i], now) && count < KNOWN_CLUSTERS_MAX; i++) {
        const struct record_head *head = &sorted[i]->head;
        if (strcmp(head->kind, KIND_CLUSTER) == 0 && head->key[0] != '\0' &&
            strlen(head->key) <= CANDIDATE_NAME_MAX) {
            names[count++] = arena_text(arena, head->key);
        }
    }
    mem_sort(names, count, sizeof *names, text_compare_pointers);
    return (struct name_list){names, count};
}
