#include "disruption/disruption.h"

#include "base/log.h"
#include "base/mem.h"
#include "io/watched_file.h"
#include "kube/informer.h"

#define CONFIG_MAX (4 * MIB)

struct disruption {
    struct budget_store *store;
    struct watched_file *config;
    struct kube_client *client;
    struct kube_informer *informer;
    bool warned_of_version;
};

static bool load_config(void *context, const struct slice *texts, struct error *error)
{
    struct disruption *disruption = context;
    unsigned filtered = 0;
    if (!actions_read(texts[0], &filtered, error)) {
        return false;
    }
    budget_store_set_actions(disruption->store, filtered);
    AUTO_BUF struct buf names = {0};
    for (enum action action = 0; action < ACTION_COUNT; action++) {
        if ((filtered & ACTION_BIT(action)) != 0) {
            buf_printf(&names, "%s%s", names.len > 0 ? "," : "", action_name(action));
        }
    }
    if (filtered == 0) {
        log_warn("the disruption configuration filters no action: it needs the pdb plugin, and "
                 "reclaim, preempt or shuffle among its actions");
    } else {
        log_info("filtering victims by budget", LOG_TEXT("actions", buf_text(&names)));
    }
    return true;
}

static void on_budget(void *context, const cJSON *object)
{
    struct disruption *disruption = context;
    struct budget *budget = budget_new(object);
    if (budget->fault != NULL) {
        log_warn("cannot read a disruption budget; it protects every pod in its namespace",
                 LOG_TEXT("namespace", budget->namespace), LOG_TEXT("budget", budget->name),
                 LOG_TEXT("error", budget->fault));
    }
    budget_store_put(disruption->store, budget, clock_wall());
}

static void on_removed(void *context, const char *namespace, const char *name, const cJSON *last)
{
    (void)last;
    struct disruption *disruption = context;
    budget_store_remove(disruption->store, namespace, name);
}

static void on_state(void *context, const struct kube_informer_state *state)
{
    static const char too_old[] =
        "the API server does not serve PodDisruptionBudgets as policy/v1, "
        "which needs Kubernetes 1.21 or later";
    struct disruption *disruption = context;
    bool is_too_old = state->failure != NULL && state->status == 404;
    budget_store_set_watch(disruption->store, is_too_old ? too_old : state->failure,
                           state->broken_since);
    if (is_too_old && !disruption->warned_of_version) {
        disruption->warned_of_version = true;
        log_error(too_old);
    }
}

struct disruption *disruption_new(uv_loop_t *loop, const struct disruption_options *options,
                                  const struct kube_options *kube, struct error *error)
{
    struct disruption *disruption = mem_alloc(sizeof *disruption);
    disruption->store = budget_store_new(options->max_stale);
    struct watched_file_options file = {
        .paths = {options->config},
        .limit = CONFIG_MAX,
        .load = load_config,
        .context = disruption,
    };
    disruption->config = watched_file_new(loop, &file, error);
    disruption->client = disruption->config != NULL ? kube_client_new(loop, kube, error) : NULL;
    if (disruption->client == NULL) {
        error_wrap(error, disruption->config == NULL ? "--disruption-config" : "Kubernetes access");
        disruption_free(disruption);
        return NULL;
    }
    struct kube_informer_options budgets = {
        .resource = {"policy/v1", "poddisruptionbudgets"},
        .on_object = on_budget,
        .on_removed = on_removed,
        .on_state = on_state,
        .context = disruption,
        /* Callers are refused while we wait, so we wait less than most. */
        .max_backoff = 3 * SECOND,
    };
    disruption->informer = kube_informer_new(disruption->client, &budgets);
    return disruption;
}

void disruption_free(struct disruption *disruption)
{
    if (disruption == NULL) {
        return;
    }
    kube_informer_free(disruption->informer);
    kube_client_free(disruption->client);
    watched_file_free(disruption->config);
    budget_store_free(disruption->store);
    free(disruption);
}

struct budget_store *disruption_store(const struct disruption *disruption)
{
    return disruption != NULL ? disruption->store : NULL;
}
