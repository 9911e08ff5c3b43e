/* `plan` and `explain`: a pass whose decisions are shown, not written. */
#include <unistd.h>

#include "base/program.h"
#include "commands/commands.h"
#include "commands/decide.h"
#include "commands/load.h"
#include "report/explain.h"
#include "report/plan.h"

int command_plan(struct context *context, const char *handle)
{
    struct error error;
    AUTO_INVENTORY struct inventory inventory = {.keep_templates = true};
    if (!load_inventory(context, &inventory, &error)) {
        return program_failure(&controller_program, "%s", error.message);
    }
    AUTO_DECIDED struct decided decided = {0};
    decide_inventory(context, &inventory, &decided);
    const struct pass *pass = &decided.pass;

    AUTO_BUF struct buf out = {0};
    if (handle != NULL) {
        if (!explain_handle(&out, &inventory, pass, handle, &error)) {
            return program_failure(&controller_program, "%s", error.message);
        }
    } else if (context->settings->output == OUTPUT_JSON) {
        plan_json(&out, &inventory, pass);
    } else {
        plan_table(&out, &inventory, pass, program_wants_color(STDOUT_FILENO));
    }
    program_print(buf_slice(&out));
    return decided.failed_pools == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
