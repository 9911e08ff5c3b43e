/* It polls the contents: inotify loses a file that is swapped, and timestamps can be too coarse. */
#include "io/watched_file.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "io/timer.h"

#define POLL_INTERVAL (500 * MILLISECOND)
#define CONFIRM_DELAY (100 * MILLISECOND)

/* What one read of all the files found. */
struct reading {
    struct buf texts[WATCHED_FILES_MAX];
    bool readable;
    struct error error;
    uint64_t digest; /* of the texts, or of the error */
};

struct watched_file {
    struct watched_file_options options; /* with paths that it owns */
    size_t count;
    char *names; /* the paths, joined for messages */
    uv_loop_t *loop;
    struct timer *timer; /* NULL once freed */
    uv_work_t work;
    bool working; /* while it is, `reading` belongs to the thread pool */
    struct reading reading;
    uint64_t handled; /* the digest that was last loaded or reported */
    uint64_t seen;    /* the digest of the read before this one */
};

static void read_files(struct watched_file *watched)
{
    struct reading *reading = &watched->reading;
    uint64_t digests[WATCHED_FILES_MAX] = {0};
    for (size_t i = 0; i < watched->count; i++) {
        struct buf *text = &reading->texts[i];
        reading->readable = file_read_text(watched->options.paths[i], watched->options.limit, text,
                                           &reading->error);
        if (!reading->readable) {
            reading->digest = hash_bytes(reading->error.message, strlen(reading->error.message));
            return;
        }
        digests[i] = hash_bytes(text->data, text->len);
    }
    reading->digest = hash_bytes(digests, sizeof digests);
}

static void forget_texts(struct watched_file *watched)
{
    for (size_t i = 0; i < watched->count; i++) {
        buf_wipe(&watched->reading.texts[i]);
    }
}

static bool load(struct watched_file *watched, struct error *error)
{
    struct reading *reading = &watched->reading;
    watched->handled = reading->digest;
    if (!reading->readable) {
        *error = reading->error;
        return false;
    }
    struct slice texts[WATCHED_FILES_MAX] = {0};
    for (size_t i = 0; i < watched->count; i++) {
        texts[i] = slice_of(buf_text(&reading->texts[i]));
    }
    return watched->options.load(watched->options.context, texts, error) ||
           FAIL_WRAP(error, "%s", watched->names);
}

static void destroy(struct watched_file *watched)
{
    forget_texts(watched);
    for (size_t i = 0; i < watched->count; i++) {
        free((char *)watched->options.paths[i]);
    }
    free(watched->names);
    free(watched);
}

static void on_work(uv_work_t *work)
{
    read_files(work->data);
}

static void after_work(uv_work_t *work, int status)
{
    (void)status;
    struct watched_file *watched = work->data;
    uint64_t digest = watched->reading.digest;
    if (watched->timer != NULL && digest != watched->handled && digest == watched->seen) {
        struct error error;
        if (load(watched, &error)) {
            log_info("reloaded", LOG_TEXT("file", watched->names));
        } else {
            log_error("a changed file is bad, so the old one stays in force",
                      LOG_TEXT("error", error.message));
        }
    }
    watched->working = false;
    if (watched->timer == NULL) {
        destroy(watched);
        return;
    }
    forget_texts(watched);
    watched->seen = digest;
    timer_start(watched->timer, digest == watched->handled ? POLL_INTERVAL : CONFIRM_DELAY);
}

static void on_timer(void *context)
{
    struct watched_file *watched = context;
    watched->working = true;
    watched->work.data = watched;
    uv_queue_work(watched->loop, &watched->work, on_work, after_work);
}

/* A pipe, such as a shell's <(...), can be read only once. */
static bool can_reread(const struct watched_file *watched)
{
    for (size_t i = 0; i < watched->count; i++) {
        const char *path = watched->options.paths[i];
        struct stat status;
        if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
            return false;
        }
    }
    return true;
}

struct watched_file *watched_file_new(uv_loop_t *loop, const struct watched_file_options *options,
                                      struct error *error)
{
    struct watched_file *watched = mem_alloc(sizeof *watched);
    watched->options = *options;
    watched->loop = loop;
    struct buf names = {0};
    for (size_t i = 0; i < WATCHED_FILES_MAX && options->paths[i] != NULL; i++) {
        watched->options.paths[watched->count++] = mem_text(options->paths[i]);
        buf_printf(&names, "%s%s", i > 0 ? ", " : "", options->paths[i]);
    }
    watched->names = buf_release(&names);

    read_files(watched);
    if (!load(watched, error)) {
        destroy(watched);
        return NULL;
    }
    forget_texts(watched);
    watched->timer = timer_new(loop, on_timer, watched);
    if (can_reread(watched)) {
        timer_start(watched->timer, POLL_INTERVAL);
    }
    return watched;
}

void watched_file_free(struct watched_file *watched)
{
    if (watched == NULL) {
        return;
    }
    timer_free(watched->timer);
    watched->timer = NULL;
    if (!watched->working) {
        destroy(watched);
    }
}
