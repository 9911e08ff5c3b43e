#include "state/state.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/mem.h"
#include "io/timer.h"

#define FLUSH_TIMEOUT (3 * SECOND)
/* Kubernetes allows 63 and 253 bytes, and a name needs room for its suffix. */
#define NAMESPACE_MAX 63
#define CONFIGMAP_NAME_MAX 240

const struct sync_rules document_rules[DOCUMENT_COUNT] = {
    [DOCUMENT_DRAINS] = {.name = "drains",
                         .suffix = "",
                         .limits = {.retention = HOUR * 24 * 30, .bytes = 900 * KIB},
                         .write_interval = 100 * MILLISECOND,
                         .burst = 2 * SECOND,
                         .bytes_per_second = 2 * MIB},
    [DOCUMENT_RANKINGS] = {.name = "rankings",
                           .suffix = "-rankings",
                           .is_gzip = true,
                           .limits = {.bytes = 2 * MIB},
                           .write_interval = 5 * SECOND,
                           .burst = 30 * SECOND,
                           .bytes_per_second = 16 * KIB},
    /* A placement waits for its write. etcd keeps each version for minutes, hence the rate. */
    [DOCUMENT_RESERVATIONS] = {.name = "reservations",
                               .suffix = "-reservations",
                               .is_gzip = true,
                               .is_exact = true,
                               .limits = {.retention = HOUR, .bytes = 4 * MIB},
                               .write_interval = 0,
                               .burst = 2 * MINUTE,
                               .bytes_per_second = MIB},
};

struct state {
    uv_loop_t *loop;
    const char *location;
    struct kube_client *client;           /* or NULL */
    struct store *stores[DOCUMENT_COUNT]; /* which belong to the syncs; NULL in memory */
    struct sync *syncs[DOCUMENT_COUNT];
};

static bool open_files(struct state *state, const char *path, struct error *error)
{
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        /* The first store has resolved any symbolic link. */
        const char *base = i == 0 ? path : state->stores[0]->name;
        AUTO_FREE char *name = mem_format("%s%s", base, document_rules[i].suffix);
        state->stores[i] = file_store_new(state->loop, name, error);
        if (state->stores[i] == NULL) {
            while (i-- > 0) {
                state->stores[i]->free(state->stores[i]);
                state->stores[i] = NULL;
            }
            return false;
        }
    }
    return true;
}

static bool check_name(const char *name, size_t most, struct error *error)
{
    size_t len = strlen(name);
    bool is_valid = len > 0 && len <= most &&
                    strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == len &&
                    strchr("-.", name[0]) == NULL && strchr("-.", name[len - 1]) == NULL;
    return is_valid || FAIL(error,
                            "\"%.60s\" is not a Kubernetes name: use up to %zu lower-case letters, "
                            "digits and dashes",
                            name, most);
}

static struct store *open_configmap(struct kube_client *client, const char *place, const char *key,
                                    bool is_binary)
{
    const char *slash = strchr(place, '/');
    if (slash == NULL) {
        return configmap_store_new(client, kube_client_namespace(client), place, key, is_binary);
    }
    AUTO_FREE char *namespace = mem_copy(place, (size_t)(slash - place));
    return configmap_store_new(client, namespace, slash + 1, key, is_binary);
}

struct store *state_store_beside(struct kube_client *client, const char *location, const char *key)
{
    return open_configmap(client, strchr(location, ':') + 1, key, false);
}

static bool open_configmaps(struct state *state, const char *place, const struct kube_options *kube,
                            struct error *error)
{
    const char *slash = strchr(place, '/');
    const char *base = slash != NULL ? slash + 1 : place;
    AUTO_FREE char *namespace = slash != NULL ? mem_copy(place, (size_t)(slash - place)) : NULL;
    if ((namespace != NULL && !check_name(namespace, NAMESPACE_MAX, error)) ||
        !check_name(base, CONFIGMAP_NAME_MAX, error)) {
        return false;
    }
    state->client = kube_client_new(state->loop, kube, error);
    if (state->client == NULL) {
        return false;
    }
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        AUTO_FREE char *name = mem_format("%s%s", place, document_rules[i].suffix);
        bool is_gzip = document_rules[i].is_gzip;
        state->stores[i] = open_configmap(state->client, name,
                                          is_gzip ? "state.jsonl.gz" : "state.jsonl", is_gzip);
    }
    return true;
}

/* By systemd's convention, or else the XDG one. NULL if there is no home. */
static char *default_folder(void)
{
    const char *given = getenv("STATE_DIRECTORY");
    if (given != NULL && given[0] != '\0') {
        return mem_copy(given, strcspn(given, ":"));
    }
    const char *base = getenv("XDG_STATE_HOME");
    if (base != NULL && base[0] == '/') {
        return mem_format("%s/scoring-proxy", base);
    }
    const char *home = getenv("HOME");
    return home != NULL && home[0] == '/' ? mem_format("%s/.local/state/scoring-proxy", home)
                                          : NULL;
}

/* A folder that cannot be made shows when the files are opened. */
static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
}

/* A proxy that only ranks must start without one. */
static void open_default_files(struct state *state, const char *listen)
{
    AUTO_FREE char *folder = default_folder();
    struct error error = {"none of STATE_DIRECTORY, XDG_STATE_HOME and HOME is set"};
    if (folder != NULL) {
        AUTO_FREE char *path = mem_format("%s/%s", folder, listen);
        for (char *next = path + strlen(folder) + 1; *next != '\0'; next++) {
            *next = isalnum((unsigned char)*next) || *next == '.' ? *next : '-';
        }
        make_folders(path);
        if (open_files(state, path, &error)) {
            log_info("keeping the state in a file", LOG_TEXT("store", path));
            return;
        }
    }
    log_warn("there is no default state file, so Drain and Place will fail; set --state",
             LOG_TEXT("error", error.message));
}

static bool open_stores(struct state *state, const struct state_options *options,
                        struct error *error)
{
    struct slice rest = slice_of(options->location);
    if (options->location == NULL) {
        open_default_files(state, options->listen);
        return true;
    }
    if (slice_skip(&rest, "configmap:")) {
        return open_configmaps(state, rest.data, options->kube, error);
    }
    if (slice_skip(&rest, "file:") && rest.len > 0) {
        return open_files(state, rest.data, error);
    }
    return strcmp(options->location, "memory") == 0 ||
           FAIL(error, "\"%.60s\" is neither file:PATH nor configmap:[NAMESPACE/]NAME, nor memory",
                options->location);
}

struct state *state_new(uv_loop_t *loop, const struct state_options *options, struct error *error)
{
    struct state *state = mem_alloc(sizeof *state);
    *state = (struct state){.loop = loop, .location = options->location};
    if (!open_stores(state, options, error)) {
        free(state);
        return NULL;
    }
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        struct sync_rules rules = document_rules[i];
        if (options->location == NULL) {
            rules.advice = "the default state file cannot be written, so set --state";
        }
        if (rules.is_exact && state->client == NULL) {
            rules.bytes_per_second = SIZE_MAX; /* a file keeps no old versions */
        }
        state->syncs[i] = sync_new(loop, &rules, state->stores[i]);
    }
    sync_take_turns(state->syncs[DOCUMENT_RESERVATIONS], state->syncs[DOCUMENT_DRAINS]);
    return state;
}

void state_stop(struct state *state)
{
    for (size_t i = 0; state != NULL && i < DOCUMENT_COUNT; i++) {
        sync_stop(state->syncs[i]);
    }
}

void state_free(struct state *state)
{
    if (state != NULL) {
        for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
            sync_free(state->syncs[i]);
        }
        kube_client_free(state->client);
        free(state);
    }
}

struct sync *state_sync(const struct state *state, enum document_id document)
{
    return state->syncs[document];
}

bool state_is_persistent(const struct state *state)
{
    return state->stores[0] != NULL;
}

static bool is_flushing(const struct state *state)
{
    bool is_any = false;
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        is_any |= sync_is_flushing(state->syncs[i]);
    }
    return is_any;
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

void state_flush(struct state *state)
{
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        sync_flush(state->syncs[i]);
    }
    bool is_late = false;
    struct timer *timer = timer_new(state->loop, set_flag, &is_late);
    timer_repeat(timer, FLUSH_TIMEOUT);
    while (is_flushing(state) && !is_late) {
        uv_run(state->loop, UV_RUN_ONCE);
    }
    timer_free(timer);
    if (is_flushing(state)) {
        log_warn("the state's store is slow; going on without it",
                 LOG_TEXT("state", state->location));
    }
}

void state_write_metrics(const struct state *state, struct buf *out)
{
    if (state_is_persistent(state)) {
        sync_write_metrics(out, state->syncs, DOCUMENT_COUNT);
    }
}
