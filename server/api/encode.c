#include "api/encode.h"

#include "api/fields.h"
#include "ranking/ranking_json.h"
#include "ranking/ranking_proto.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

void encode_cache_info(struct buf *out, const struct answer *answer, enum cache_state state,
                       nanos now)
{
    static const Scoring__V1__CacheState states[] = {
        [CACHE_MISS] = SCORING__V1__CACHE_STATE__CACHE_STATE_MISS,
        [CACHE_HIT] = SCORING__V1__CACHE_STATE__CACHE_STATE_HIT,
        [CACHE_STALE] = SCORING__V1__CACHE_STATE__CACHE_STATE_STALE,
    };
    size_t info = wire_open(out, EVALUATE_RESPONSE_CACHE);
    wire_add_uint(out, CACHE_INFO_STATE, (uint64_t)states[state]);
    size_t fetched_at = wire_open(out, CACHE_INFO_FETCHED_AT);
    wire_add_uint(out, TIMESTAMP_SECONDS, (uint64_t)(answer->fetched_wall / SECOND));
    wire_add_uint(out, TIMESTAMP_NANOS, (uint64_t)(answer->fetched_wall % SECOND));
    wire_close(out, fetched_at);
    wire_add_uint(out, CACHE_INFO_AGE_SECONDS, (uint64_t)(answer_age(answer, now) / SECOND));
    wire_close(out, info);
}

void encode_response(struct buf *out, const struct answer *answer, enum cache_state state,
                     nanos now)
{
    buf_add_slice(out, answer->proto);
    encode_cache_info(out, answer, state, now);
}

void encode_ranking(struct buf *out, const struct answer *answer, enum cache_state state, nanos now)
{
    size_t ranking = wire_open(out, LIST_RESPONSE_RANKINGS);
    ranking_proto_write_candidates(out, answer->key);
    size_t response = wire_open(out, RANKING_RESPONSE);
    encode_response(out, answer, state, now);
    wire_close(out, response);
    wire_close(out, ranking);
}

void encode_ranking_json(struct buf *out, const struct answer *answer, enum cache_state state,
                         nanos now)
{
    buf_add_text(out, "{\"candidates\":");
    ranking_json_write_candidates(out, answer->key);
    buf_add_text(out, ",\"response\":");
    buf_add_slice(out, answer->json);
    buf_printf(out, ",\"cache\":{\"state\":\"%s\",\"fetched_at\":\"%s\",\"age_seconds\":%lld}}",
               cache_state_name(state), clock_format(answer->fetched_wall, 3).text,
               (long long)(answer_age(answer, now) / SECOND));
}
