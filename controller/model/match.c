#include "model/match.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/mem.h"
#include "model/template.h"

#define PATTERN_STEPS_MAX 100000 /* of backtracking; a pattern that needs more does not match */

struct provider {
    pcre2_match_context *limits;
    pcre2_match_data *scratch;
    size_t count;
    pcre2_code *ignored[MODEL_LIST_MAX];
};

static struct slice key_of(const uint64_t *hash)
{
    return (struct slice){(const char *)hash, sizeof *hash};
}

void catalog_add_templates(struct catalog *catalog, const cJSON *object, struct resources resources)
{
    const cJSON *entry = json_first(json_at(object, "spec.resources"));
    for (size_t i = 0; i < resources.count; i++, entry = entry->next) {
        struct slice key = key_of(&resources.items[i].template);
        if (map_get(&catalog->templates, key) == NULL) {
            map_put(&catalog->templates, key,
                    (void *)template_read(json_get(entry, "template"), &catalog->arena));
        }
    }
}

static void provider_free(void *pointer)
{
    struct provider *provider = pointer;
    if (provider == NULL) {
        return;
    }
    for (size_t i = 0; i < provider->count; i++) {
        pcre2_code_free(provider->ignored[i]);
    }
    pcre2_match_context_free(provider->limits);
    pcre2_match_data_free(provider->scratch);
    free(provider);
}

/* As Poolboy does it: Python's re.match, with a "$" appended. */
static pcre2_code *compile(const cJSON *pattern)
{
    if (!cJSON_IsString(pattern)) {
        return NULL;
    }
    AUTO_FREE char *whole = mem_format("%s$", pattern->valuestring);
    int cause = 0;
    PCRE2_SIZE offset = 0;
    return pcre2_compile((PCRE2_SPTR)whole, PCRE2_ZERO_TERMINATED,
                         PCRE2_ANCHORED | PCRE2_UTF | PCRE2_UCP, &cause, &offset, NULL);
}

bool catalog_add_provider(struct catalog *catalog, const cJSON *object, struct error *error)
{
    const cJSON *patterns = json_at(object, "spec.matchIgnore");
    if (patterns != NULL && (!cJSON_IsArray(patterns) || json_count(patterns) > MODEL_LIST_MAX)) {
        return FAIL(error, "spec.matchIgnore is not a list of at most %d entries", MODEL_LIST_MAX);
    }
    struct provider *provider = mem_alloc(sizeof *provider);
    provider->scratch = mem_check(pcre2_match_data_create(1, NULL));
    provider->limits = mem_check(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(provider->limits, PATTERN_STEPS_MAX);
    JSON_EACH (pattern, patterns) {
        pcre2_code *code = compile(pattern);
        if (code == NULL) {
            error_set(error, "entry %zu of spec.matchIgnore is not a regular expression",
                      provider->count + 1);
            provider_free(provider);
            return false;
        }
        provider->ignored[provider->count++] = code;
    }
    uint64_t id =
        provider_id(json_text(object, "metadata.namespace"), json_text(object, "metadata.name"));
    provider_free(map_put(&catalog->providers, key_of(&id), provider));
    return true;
}

void catalog_free(struct catalog *catalog)
{
    map_free(&catalog->templates, NULL);
    map_free(&catalog->providers, provider_free);
    arena_free(&catalog->arena);
}

struct tally {
    const struct provider *provider; /* NULL if we lack it */
    size_t fields;
};

static bool count_if_ignored(void *context, const char *pointer)
{
    struct tally *tally = context;
    const struct provider *provider = tally->provider;
    for (size_t i = 0; provider != NULL && i < provider->count; i++) {
        if (pcre2_match(provider->ignored[i], (PCRE2_SPTR)pointer, PCRE2_ZERO_TERMINATED, 0, 0,
                        provider->scratch, provider->limits) >= 0) {
            tally->fields++;
            return true;
        }
    }
    return false;
}

static void match_templates(struct match *match, const struct resource *held,
                            const struct resource *wanted, const struct catalog *catalog)
{
    static const struct catalog empty;
    catalog = catalog != NULL ? catalog : &empty;
    const struct template *ours = map_get(&catalog->templates, key_of(&held->template));
    const struct template *theirs = map_get(&catalog->templates, key_of(&wanted->template));
    struct tally tally = {.provider = map_get(&catalog->providers, key_of(&held->provider))};
    if (ours != NULL && theirs != NULL &&
        template_compare(ours, theirs, count_if_ignored, &tally)) {
        match->different_fields += tally.fields;
        return;
    }
    match->assumed = tally.provider == NULL && (match->assumed || !match->refused);
    match->refused = true;
}

struct match match_resources(struct resources held, struct resources wanted,
                             const struct catalog *catalog)
{
    if (wanted.count == 0) {
        return (struct match){0};
    }
    for (size_t i = 0; i < held.count; i++) {
        if (i == wanted.count || held.items[i].provider != wanted.items[i].provider) {
            return (struct match){.refused = true};
        }
    }
    struct match match = {.missing_resources = wanted.count - held.count};
    for (size_t i = 0; i < held.count; i++) {
        match.different_names += held.items[i].name != wanted.items[i].name ? 1 : 0;
        if (held.items[i].template != wanted.items[i].template) {
            match_templates(&match, &held.items[i], &wanted.items[i], catalog);
        }
    }
    return match;
}
