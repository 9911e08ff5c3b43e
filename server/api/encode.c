#include "api/encode.h"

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
    Google__Protobuf__Timestamp fetched_at = GOOGLE__PROTOBUF__TIMESTAMP__INIT;
    fetched_at.seconds = answer->fetched_wall / SECOND;
    fetched_at.nanos = (int32_t)(answer->fetched_wall % SECOND);
    Scoring__V1__CacheInfo info = SCORING__V1__CACHE_INFO__INIT;
    info.state = states[state];
    info.fetched_at = &fetched_at;
    info.age_seconds = (uint32_t)(answer_age(answer, now) / SECOND);
    size_t cache = wire_open(out, WIRE_NUMBER(evaluate_response, "cache"));
    wire_add_packed(out, &info.base);
    wire_close(out, cache);
}

void encode_response(struct buf *out, const struct answer *answer, enum cache_state state,
                     nanos now)
{
    buf_add_slice(out, answer->proto);
    encode_cache_info(out, answer, state, now);
}

void encode_ranking(struct buf *out, const struct answer *answer, enum cache_state state, nanos now)
{
    size_t ranking = wire_open(out, WIRE_NUMBER(list_rankings_response, "rankings"));
    ranking_proto_write_candidates(out, answer->key);
    size_t response = wire_open(out, WIRE_NUMBER(ranking, "response"));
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
