/*
 * Files that are read at the start, and again when their contents change. The reading is done off
 * the loop. A file that is renamed into place, or swapped by symlink as Kubernetes does, is loaded
 * at once. One that is written in place, or is new and still open for writing, may be half written,
 * so it must first stay the same for 8 s.
 */
#ifndef IO_WATCHED_FILE_H
#define IO_WATCHED_FILE_H

#include <uv.h>

#include "base/error.h"
#include "base/slice.h"

#define WATCHED_FILES_MAX 3

struct watched_file_options {
    /* Files that change together, such as a certificate and its key. Ends at the first NULL. */
    const char *paths[WATCHED_FILES_MAX];
    size_t limit; /* bytes, for each */
    /*
     * Called on the loop with each file's text (see file_decode), which has a NUL after it and is
     * wiped afterwards. On failure it must leave what was loaded before in force. Its error gets
     * the paths in front.
     */
    bool (*load)(void *context, const struct slice *texts, struct error *error);
    void *context;
    /* Optional. Called at each failure after the first load. */
    void (*rejected)(void *context, const char *cause);
    /* Optional. Called when the contents are those in force, but the modification time is new. */
    void (*touched)(void *context);
};

struct watched_file;

/* Loads once before it returns, and fails if that does. Later failures are logged, once each. */
MUST_CHECK struct watched_file *
watched_file_new(uv_loop_t *loop, const struct watched_file_options *options, struct error *error);
void watched_file_free(struct watched_file *watched); /* NULL is fine */

#endif
