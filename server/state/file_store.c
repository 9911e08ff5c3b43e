/*
 * A document in a file. A write goes to PATH.new, is synced and is renamed into place, so a crash
 * leaves the old document or the new one. Writers take turns by flock on PATH.lock. The system
 * calls run on libuv's thread pool.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"
#include "state/format.h"
#include "state/store.h"

#define POLL_INTERVAL_MS 100
#define FILE_MODE 0644

struct file_store {
    struct store store;
    uv_fs_poll_t poll;
    uv_work_t work;
    bool is_freed, is_polling, is_working;
    /* While it is working, these belong to the thread pool. */
    struct buf last_read, to_write;
    enum store_outcome outcome;
    struct error error;
};

static void close_file(const int *file)
{
    if (*file >= 0) {
        close(*file);
    }
}

#define AUTO_CLOSE CLEANUP(close_file)

static bool fail_call(struct error *error, const char *verb, const char *path)
{
    return FAIL(error, "cannot %s %s: %m", verb, path);
}

/* It stops just past the most that a document may take, which the format then refuses. */
static bool read_file(const char *path, struct buf *bytes, struct error *error)
{
    bytes->len = 0;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return errno == ENOENT || fail_call(error, "open", path);
    }
    for (ssize_t got = 1; got > 0 && bytes->len <= FORMAT_STORED_MAX; bytes->len += (size_t)got) {
        got = read(file, buf_reserve(bytes, 16 * KIB), 16 * KIB);
        if (got < 0) {
            return fail_call(error, "read", path);
        }
    }
    return true;
}

static bool write_new_file(const char *path, mode_t mode, struct slice bytes, struct error *error)
{
    unlink(path);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0) {
        return fail_call(error, "create", path);
    }
    while (bytes.len > 0) {
        ssize_t sent = write(file, bytes.data, bytes.len);
        if (sent < 0) {
            return fail_call(error, "write", path);
        }
        slice_take(&bytes, (size_t)sent);
    }
    return fsync(file) == 0 || fail_call(error, "sync", path);
}

static bool replace_file(const char *path, struct slice bytes, struct error *error)
{
    AUTO_FREE char *new_path = mem_format("%s.new", path);
    struct stat old;
    mode_t mode = stat(path, &old) == 0 ? old.st_mode & ACCESSPERMS : FILE_MODE;
    if (!write_new_file(new_path, mode, bytes, error)) {
        return false;
    }
    if (rename(new_path, path) != 0) {
        return fail_call(error, "replace", path);
    }
    AUTO_CLOSE int folder = open(dirname(new_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (folder >= 0 && fsync(folder) == 0) || fail_call(error, "sync the folder of", path);
}

static enum store_outcome replace_if_unchanged(struct file_store *self)
{
    const char *path = self->store.name;
    AUTO_FREE char *lock_path = mem_format("%s.lock", path);
    AUTO_CLOSE int lock = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
    /* Never wait for the lock: its holder may be stopped, and the pool has few threads. */
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) != 0) {
        bool is_taken = errno == EWOULDBLOCK;
        fail_call(&self->error, "lock", lock_path);
        return is_taken ? STORE_CONFLICT : STORE_FAILED;
    }
    AUTO_BUF struct buf current = {0};
    if (!read_file(path, &current, &self->error)) {
        return STORE_FAILED;
    }
    if (!slice_equal(buf_slice(&current), buf_slice(&self->last_read))) {
        return STORE_CONFLICT;
    }
    return replace_file(path, buf_slice(&self->to_write), &self->error) ? STORE_DONE : STORE_FAILED;
}

static void do_read(uv_work_t *work)
{
    struct file_store *self = work->data;
    bool is_read = read_file(self->store.name, &self->last_read, &self->error);
    self->outcome = is_read ? STORE_DONE : STORE_FAILED;
}

static void do_write(uv_work_t *work)
{
    struct file_store *self = work->data;
    self->outcome = replace_if_unchanged(self);
    buf_free(&self->last_read);
    self->last_read = self->to_write;
    self->to_write = (struct buf){0};
}

static void destroy_if_idle(struct file_store *self)
{
    if (!self->is_polling && !self->is_working) {
        buf_free(&self->last_read);
        free(self->store.name);
        free(self);
    }
}

static void after_work(uv_work_t *work, int status)
{
    (void)status;
    struct file_store *self = work->data;
    self->is_working = false;
    if (self->is_freed) {
        destroy_if_idle(self);
        return;
    }
    struct store_result result = {self->outcome, self->error.message, buf_slice(&self->last_read)};
    self->store.listener.on_done(self->store.listener.context, &result);
}

static void start_work(struct file_store *self, uv_work_cb run)
{
    self->is_working = true;
    uv_queue_work(self->poll.loop, &self->work, run, after_work);
}

static void start_read(struct store *store)
{
    start_work(CONTAINER_OF(store, struct file_store, store), do_read);
}

static void start_write(struct store *store, struct slice bytes)
{
    struct file_store *self = CONTAINER_OF(store, struct file_store, store);
    buf_add_slice(&self->to_write, bytes);
    start_work(self, do_write);
}

static void on_poll(uv_fs_poll_t *poll, int status, const uv_stat_t *was, const uv_stat_t *is)
{
    (void)status, (void)was, (void)is;
    struct file_store *self = poll->data;
    self->store.listener.on_change(self->store.listener.context);
}

static void on_poll_closed(uv_handle_t *poll)
{
    struct file_store *self = poll->data;
    self->is_polling = false;
    destroy_if_idle(self);
}

static void free_store(struct store *store)
{
    struct file_store *self = CONTAINER_OF(store, struct file_store, store);
    self->is_freed = true;
    uv_close((uv_handle_t *)&self->poll, on_poll_closed);
}

static bool check_path(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        if (!S_ISREG(status.st_mode)) {
            return FAIL(error, "%s is not a regular file", path);
        }
        /* No write of ours leaves it so: it was made ready for us, or it has lost its records. */
        if (status.st_size == 0) {
            log_warn("the state file is empty; starting with no records", LOG_TEXT("store", path));
        }
        return true;
    }
    if (errno != ENOENT) {
        return fail_call(error, "use", path);
    }
    AUTO_FREE char *copy = mem_text(path);
    return stat(dirname(copy), &status) == 0 || fail_call(error, "find the folder of", path);
}

struct store *file_store_new(uv_loop_t *loop, const char *path, struct error *error)
{
    if (!check_path(path, error)) {
        return NULL;
    }
    /* A rename would replace a symbolic link, and not the file that it names. */
    char *real_path = realpath(path, NULL);
    struct file_store *self = mem_alloc(sizeof *self);
    self->store = (struct store){.name = real_path != NULL ? real_path : mem_text(path),
                                 .read = start_read,
                                 .write = start_write,
                                 .free = free_store};
    self->is_polling = true;
    uv_fs_poll_init(loop, &self->poll);
    self->poll.data = self->work.data = self;
    uv_fs_poll_start(&self->poll, on_poll, self->store.name, POLL_INTERVAL_MS);
    return &self->store;
}
