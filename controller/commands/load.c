#include "commands/load.h"

#include "base/log.h"
#include "commands/progress.h"
#include "engine/engine.h"
#include "engine/resources.h"
#include "engine/subjects.h"
#include "kube/list.h"
#include "report/dump.h"

struct listing {
    struct inventory *inventory;
    enum object_kind kind;
    size_t count;
    bool done, failed;
    struct error *error;
    struct progress progress;
};

struct fetching {
    struct subjects *subjects;
    size_t total;
    struct progress progress;
};

static void on_object(void *context, const cJSON *object)
{
    struct listing *listing = context;
    inventory_add(listing->inventory, listing->kind, object);
    listing->count++;
}

static void on_listed(void *context, const struct kube_list_result *result)
{
    struct listing *listing = context;
    listing->done = true;
    listing->failed = result->failure != NULL;
    if (listing->failed) {
        error_set(listing->error, "%s", result->failure);
    }
}

static bool is_listed(void *subject)
{
    struct listing *listing = subject;
    progress_show(&listing->progress, "listing %ss: %zu", object_kind_name(listing->kind),
                  listing->count);
    return listing->done;
}

bool load_kind(struct context *context, enum object_kind kind, struct inventory *inventory,
               struct error *error)
{
    struct listing listing = {
        .inventory = inventory, .kind = kind, .error = error, .progress = progress_start()};
    const struct kube_resource resources[] = {[KIND_POOL] = POOL_RESOURCE,
                                              [KIND_HANDLE] = HANDLE_RESOURCE,
                                              [KIND_PROVIDER] = PROVIDER_RESOURCE};
    struct kube_list_options options = {
        .resource = resources[kind],
        .namespace = context->settings->engine.namespace,
        .on_object = on_object,
        .on_done = on_listed,
        .context = &listing,
    };
    size_t known_rejects = inventory->rejects.count;
    kube_list_start(context->env.client, &options);
    context_wait(context, is_listed, &listing);
    progress_end(&listing.progress);
    load_log_rejects(inventory, known_rejects);
    return !listing.failed || FAIL_WRAP(error, "cannot list %s", options.resource.plural);
}

static bool is_fetched(void *subject)
{
    struct fetching *fetching = subject;
    size_t pending = subjects_pending(fetching->subjects);
    progress_show(&fetching->progress, "reading subjects: %zu of %zu", fetching->total - pending,
                  fetching->total);
    return pending == 0;
}

void load_subjects(struct context *context, struct inventory *inventory,
                   enum subject_need (*need_of)(const struct handle *, const struct pool *))
{
    struct subjects *subjects = subjects_new(&context->env, &inventory->subjects, NULL, NULL);
    MAP_EACH (entry, &inventory->handles) {
        const struct handle *handle = entry.value;
        subjects_want(subjects, handle, need_of(handle, inventory_group(inventory, handle)->pool));
    }
    struct fetching fetching = {subjects, subjects_pending(subjects), progress_start()};
    context_wait(context, is_fetched, &fetching);
    progress_end(&fetching.progress);
    subjects_free(subjects);
}

void load_log_rejects(const struct inventory *inventory, size_t first)
{
    for (size_t i = first; i < inventory->rejects.count; i++) {
        const struct reject *reject = &inventory->rejects.items[i];
        engine_log_malformed(reject->kind, object_key(reject->namespace, reject->name).text,
                             reject->cause);
    }
}

bool load_inventory(struct context *context, struct inventory *inventory, struct error *error)
{
    const struct settings *settings = context->settings;
    if (settings->from != NULL) {
        if (!dump_read(settings->from, settings->engine.namespace, inventory, error)) {
            return false;
        }
        load_log_rejects(inventory, 0);
        return true;
    }
    /* The role need not allow this. Where it matters, the output says what was assumed instead. */
    if (inventory->keep_templates && !load_kind(context, KIND_PROVIDER, inventory, error)) {
        log_debug("going on without ResourceProviders", LOG_TEXT("error", error->message));
    }
    inventory->time = clock_wall();
    if (!load_kind(context, KIND_HANDLE, inventory, error) ||
        !load_kind(context, KIND_POOL, inventory, error)) {
        return false;
    }
    load_subjects(context, inventory, location_need);
    return true;
}
