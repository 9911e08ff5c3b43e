/* Pools, handles and subjects from a dump, through a pass, its patches and the reports. */
#include "fuzz.h"
#include "policy/patch.h"
#include "report/dump.h"
#include "report/explain.h"
#include "report/plan.h"

/* The last byte of a cluster's name is its score; an odd one is excluded. */
static const struct ranking *rank(struct clusters clusters, struct arena *arena)
{
    struct ranking *ranking = arena_alloc(arena, sizeof *ranking);
    ranking->ranked.items = arena_array(arena, clusters.count, sizeof(struct ranking_row));
    ranking->excluded.items = arena_array(arena, clusters.count, sizeof(struct ranking_row));
    for (size_t i = 0; i < clusters.count; i++) {
        const char *name = clusters.items[i];
        fuzz_require(strlen(name) > 0 && strlen(name) <= MODEL_NAME_MAX);
        unsigned char last = (unsigned char)name[strlen(name) - 1];
        struct ranking_rows *rows = last % 2 == 0 ? &ranking->ranked : &ranking->excluded;
        rows->items[rows->count++] =
            (struct ranking_row){.name = name, .has_score = true, .score = last};
    }
    return ranking;
}

static struct set_answer answer(void *arena, struct clusters set)
{
    return (struct set_answer){.ranking = rank(set, arena)};
}

static void check_writes(const struct decision *decision, struct buf *out)
{
    struct patches patches = patches_of(decision);
    fuzz_require(patches.count == 0 || !(decision->handle->bound || decision->handle->deleting));
    for (size_t i = 0; i < patches.count; i++) {
        AUTO_JSON cJSON *fields = patches.items[i] == PATCH_STATUS ? patch_of_status(decision)
                                                                   : patch_of_spec(decision->score);
        json_write(out, fields);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_init();
    AUTO_INVENTORY struct inventory inventory = {0};
    struct error error;
    if (!dump_parse((struct slice){(const char *)data, size}, NULL, &inventory, &error)) {
        return 0;
    }
    AUTO_PASS struct pass pass = {.resync = size % 5 == 0};
    pass.settings = (struct policy_settings){.scope = (enum policy_scope)(size % 2),
                                             .excluded = (enum policy_excluded)(size % 3),
                                             .kind = size % 7 < 4 ? POLICY_BALANCED : POLICY_EXACT,
                                             .min_change = 5,
                                             .pool_bias = size % 4 < 2};
    inventory_fill_pass(&inventory, &pass);
    pass.rank = answer;
    pass.context = &pass.arena;
    pass_decide(&pass);

    AUTO_BUF struct buf out = {0};
    plan_json(&out, &inventory, &pass);
    AUTO_JSON cJSON *plan = json_parse(buf_slice(&out), NULL, &error);
    fuzz_require(plan != NULL);
    plan_table(&out, &inventory, &pass, false);
    for (size_t i = 0; i < pass.pools.count; i++) {
        for (size_t j = 0; j < pass.pools.items[i].count; j++) {
            const struct decision *decision = &pass.pools.items[i].decisions[j];
            struct decision undo = decide_undo(decision->handle);
            check_writes(decision, &out);
            check_writes(&undo, &out);
            fuzz_require(explain_handle(&out, &inventory, &pass, decision->handle->key, &error));
        }
    }
    fuzz_require(memchr(out.data, '\033', out.len) == NULL);
    return 0;
}
