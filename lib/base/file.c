/* Reads and writes whole files. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define READ_MIN (4 * KIB)

/* Grows by hand, since realloc would leave the old bytes behind. */
static void reserve_wiping(struct buf *text, size_t more)
{
    if (text->capacity - text->len > more) {
        return;
    }
    struct buf larger = {0};
    buf_reserve(&larger, text->len * 2 + more);
    buf_add_slice(&larger, buf_slice(text));
    buf_wipe(text);
    *text = larger;
}

static bool read_all(int fd, size_t limit, struct buf *text, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size > 0) {
        reserve_wiping(text, MIN((size_t)status.st_size, limit) + READ_MIN);
    }
    while (text->len <= limit) {
        reserve_wiping(text, READ_MIN);
        ssize_t got = read(fd, text->data + text->len, text->capacity - text->len - 1);
        if (got == 0) {
            return true;
        }
        if (got < 0 && errno != EINTR) {
            return FAIL(error, "%s", strerror(errno));
        }
        text->len += got > 0 ? (size_t)got : 0;
    }
    return FAIL(error, "larger than the limit of %zu bytes", limit);
}

bool file_read_text(const char *path, size_t limit, struct buf *text, struct error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return FAIL(error, "%s: %s", path, strerror(errno));
    }
    bool good = read_all(fd, limit, text, error) && file_decode(text, error);
    if (!is_stdin) {
        close(fd);
    }
    if (!good) {
        buf_wipe(text);
        return FAIL_WRAP(error, "%s", is_stdin ? "stdin" : path);
    }
    return true;
}

static void convert_utf16(struct buf *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return;
    }
    struct buf converted = {0};
    char *in = text->data;
    char *out = buf_reserve(&converted, text->len * 2);
    size_t out_left = text->len * 2;
    if (iconv(converter, &in, &text->len, &out, &out_left) == (size_t)-1) {
        *out++ = '\0'; /* so that file_decode refuses this line */
    }
    iconv_close(converter);
    converted.len = (size_t)(out - converted.data);
    buf_wipe(text);
    *text = converted;
}

bool file_decode(struct buf *text, struct error *error)
{
    struct slice rest = buf_slice(text);
    if (slice_skip(&rest, "\xff\xfe") || slice_skip(&rest, "\xfe\xff")) {
        convert_utf16(text);
    } else if (slice_skip(&rest, "\xef\xbb\xbf")) {
        buf_consume(text, text->len - rest.len);
    }
    size_t valid = text_valid_len(buf_slice(text));
    return valid == text->len ||
           FAIL(error,
                "line %zu: not UTF-8, nor UTF-16 with a byte order mark; save the file as UTF-8",
                text_place_of(buf_slice(text), valid).line);
}

bool file_write(const char *path, struct slice contents, struct error *error)
{
    FILE *file = fopen(path, "we");
    if (file == NULL) {
        return FAIL(error, "%s: %s", path, strerror(errno));
    }
    bool written =
        contents.len == 0 || fwrite(contents.data, 1, contents.len, file) == contents.len;
    if (fclose(file) != 0 || !written) {
        return FAIL(error, "%s: %s", path, strerror(errno));
    }
    return true;
}
