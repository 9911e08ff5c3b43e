/* Polls the files' contents: inotify loses a file that is swapped, and timestamps are coarse. */
#include "io/watched_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/process_metrics.h"
#include "io/timer.h"

#define POLL_INTERVAL (500 * MILLISECOND)
/* How long a change must stand before it is loaded: a new file, and one written in place. */
#define QUIET_REPLACED (100 * MILLISECOND)
#define QUIET_IN_PLACE (8 * SECOND)

struct file_version {
    uint64_t digest; /* of its text, or of why it cannot be read */
    dev_t device;
    ino_t inode;
    bool has_writer; /* looked for only when the inode is new */
    time_t modified;
};

/* What one read of all the files found. */
struct reading {
    struct buf texts[WATCHED_FILES_MAX];
    struct file_version versions[WATCHED_FILES_MAX];
    bool readable;
    struct error error;
    uint64_t digest; /* of all of them */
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
    struct file_version previous[WATCHED_FILES_MAX]; /* as each was last read */
    nanos quiet_at[WATCHED_FILES_MAX];               /* when its latest change may be loaded */
    bool is_changing, is_rejected;
};

/*
 * The kernel refuses a read lease on a file that is open for writing. It tells only the file's
 * owner and root; for others, this is false.
 */
static bool is_open_for_writing(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        return false;
    }
    /* A writer that comes before the close would send us SIGIO, which kills. SIGURG is ignored. */
    bool is_refused =
        fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(fd);
    return is_refused;
}

static void read_files(struct watched_file *watched)
{
    struct reading *reading = &watched->reading;
    uint64_t digests[WATCHED_FILES_MAX] = {0};
    reading->readable = true;
    for (size_t i = 0; i < watched->count; i++) {
        const char *path = watched->options.paths[i];
        struct buf *text = &reading->texts[i];
        /* Before the read: if a rename comes between them, the next poll sees the new inode. */
        struct stat status = {0};
        stat(path, &status);
        bool has_writer = status.st_ino != watched->previous[i].inode && S_ISREG(status.st_mode) &&
                          is_open_for_writing(path);
        struct error error;
        bool readable = file_read_text(path, watched->options.limit, text, &error);
        if (!readable && reading->readable) {
            reading->readable = false;
            reading->error = error;
        }
        struct slice content = readable ? buf_slice(text) : slice_of(error.message);
        digests[i] = hash_bytes(content.data, content.len);
        reading->versions[i] = (struct file_version){digests[i], status.st_dev, status.st_ino,
                                                     has_writer, status.st_mtime};
    }
    reading->digest = hash_bytes(digests, sizeof digests);
}

/* Notes what has changed since the read before. Returns when all of it may be loaded. */
static nanos note_changes(struct watched_file *watched, nanos now)
{
    nanos quiet_at = 0;
    for (size_t i = 0; i < watched->count; i++) {
        struct file_version before = watched->previous[i];
        struct file_version after = watched->reading.versions[i];
        if (after.device != before.device || after.inode != before.inode) {
            /* A new file with a writer was made under this name, not renamed to it. */
            watched->quiet_at[i] = now + (after.has_writer ? QUIET_IN_PLACE : QUIET_REPLACED);
        } else if (after.digest != before.digest) {
            watched->quiet_at[i] = now + QUIET_IN_PLACE;
        }
        watched->previous[i] = after;
        quiet_at = MAX(quiet_at, watched->quiet_at[i]);
    }
    return quiet_at;
}

static bool was_touched(const struct watched_file *watched)
{
    bool has_new_time = false;
    for (size_t i = 0; i < watched->count; i++) {
        has_new_time |= watched->reading.versions[i].modified != watched->previous[i].modified;
    }
    return has_new_time && watched->reading.digest == watched->handled && !watched->is_rejected;
}

static void set_gauge(enum process_metric gauge, bool *is_counted, bool counts)
{
    process_metric_add(gauge, (int)counts - (int)*is_counted);
    *is_counted = counts;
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
    set_gauge(PROCESS_FILES_CHANGING, &watched->is_changing, false);
    set_gauge(PROCESS_FILES_REJECTED, &watched->is_rejected, false);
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

static void reload(struct watched_file *watched)
{
    struct error error;
    bool loaded = load(watched, &error);
    set_gauge(PROCESS_FILES_REJECTED, &watched->is_rejected, !loaded);
    if (loaded) {
        log_info("reloaded", LOG_TEXT("file", watched->names));
    } else {
        log_error("a changed file is bad, so the old one stays in force",
                  LOG_TEXT("error", error.message));
        if (watched->options.rejected != NULL) {
            watched->options.rejected(watched->options.context, error.message);
        }
    }
}

static void after_work(uv_work_t *work, int status)
{
    (void)status;
    struct watched_file *watched = work->data;
    nanos now = clock_now();
    if (watched->timer != NULL && watched->options.touched != NULL && was_touched(watched)) {
        watched->options.touched(watched->options.context);
    }
    nanos wait = note_changes(watched, now) - now;
    if (watched->timer != NULL && watched->reading.digest != watched->handled && wait <= 0) {
        reload(watched);
    }
    watched->working = false;
    if (watched->timer == NULL) {
        destroy(watched);
        return;
    }
    forget_texts(watched);
    bool is_pending = watched->reading.digest != watched->handled;
    bool is_changing = is_pending && wait > QUIET_REPLACED;
    if (is_changing && !watched->is_changing) {
        log_info("a file is being written in place; waiting for it to stop changing",
                 LOG_TEXT("file", watched->names));
    }
    set_gauge(PROCESS_FILES_CHANGING, &watched->is_changing, is_changing);
    timer_start(watched->timer, is_pending ? MIN(wait, POLL_INTERVAL) : POLL_INTERVAL);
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
    memcpy(watched->previous, watched->reading.versions, sizeof watched->previous);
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
