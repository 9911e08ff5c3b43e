/* `plan` and `explain`: a pass whose decisions are shown, not written. */
#include <unistd.h>

#include "base/program.h"
#include "commands/commands.h"
#include "commands/load.h"
#include "engine/ranker.h"
#include "report/explain.h"
#include "report/plan.h"

static void on_decided(void *done)
{
    *(bool *)done = true;
}

/* False if a pool got no ranking. */
static bool decide(struct context *context, struct pass *pass)
{
    bool done = false;
    struct ranker_options options = {
        .loop = &context->loop,
        .link = context->link,
        .timeout = context->settings->engine.score_timeout,
        .on_done = on_decided,
        .context = &done,
    };
    struct ranker *ranker = ranker_new(&options, pass);
    context_wait_for(context, &done);
    const struct pass_pool *example = NULL;
    size_t failed = 0;
    for (size_t i = 0; i < pass->pools.count; i++) {
        if (pass->pools.items[i].failure != NULL) {
            example = &pass->pools.items[i];
            failed++;
        }
    }
    if (example != NULL) {
        ranker_log_failure(ranker, example, failed);
    }
    ranker_free(ranker);
    return failed == 0;
}

int command_plan(struct context *context, const char *handle)
{
    struct error error;
    AUTO_FLEET struct fleet fleet = {.keep_templates = true};
    if (!load_fleet(context, &fleet, &error)) {
        return program_failure(&controller_program, "%s", error.message);
    }
    AUTO_PASS struct pass pass = {.settings = context->settings->policy, .resync = true};
    fleet_fill_pass(&fleet, &pass);
    bool complete = decide(context, &pass);

    AUTO_BUF struct buf out = {0};
    if (handle != NULL) {
        if (!explain_handle(&out, &fleet, &pass, handle, &error)) {
            return program_failure(&controller_program, "%s", error.message);
        }
    } else if (context->settings->output == OUTPUT_JSON) {
        plan_json(&out, &fleet, &pass);
    } else {
        plan_table(&out, &fleet, &pass, program_wants_color(STDOUT_FILENO));
    }
    program_print(buf_slice(&out));
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
