#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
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

static unsigned take_unit(struct slice *rest, bool big_endian)
{
    struct slice pair = slice_take(rest, 2);
    if (pair.len < 2) {
        return 0;
    }
    unsigned first = (unsigned char)pair.data[0];
    unsigned second = (unsigned char)pair.data[1];
    return big_endian ? first << 8 | second : second << 8 | first;
}

static void add_utf8(struct buf *out, unsigned code)
{
    static const unsigned leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    buf_add_char(out, (char)(leads[trailing] | code >> (6 * trailing)));
    while (trailing-- > 0) {
        buf_add_char(out, (char)(0x80 | (code >> (6 * trailing) & 0x3f)));
    }
}

/*
 * What is not UTF-16 comes out as what is not UTF-8, for the check that follows. This is not iconv
 * because small container images leave out its tables.
 */
static void decode_utf16(struct buf *text, bool big_endian)
{
    struct buf decoded = {0};
    buf_reserve(&decoded, text->len * 2);
    for (struct slice rest = buf_slice(text); rest.len > 0;) {
        unsigned code = take_unit(&rest, big_endian);
        if ((code & 0xfc00) == 0xd800) {
            unsigned low = take_unit(&rest, big_endian);
            code = (low & 0xfc00) == 0xdc00 ? 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)) : 0;
        }
        add_utf8(&decoded, code);
    }
    buf_wipe(text);
    *text = decoded;
}

static void normalise_line_ends(struct buf *text)
{
    if (text->len == 0 || memchr(text->data, '\r', text->len) == NULL) {
        return;
    }
    size_t kept = 0;
    bool after_cr = false;
    for (size_t i = 0; i < text->len; i++) {
        char byte = text->data[i];
        if (byte != '\n' || !after_cr) {
            text->data[kept++] = (char)(byte == '\r' ? '\n' : byte);
        }
        after_cr = byte == '\r';
    }
    text->len = kept;
}

bool file_decode(struct buf *text, struct error *error)
{
    struct slice start = buf_slice(text);
    if (start.len >= 2) {
        /* Without a byte order mark, the zero beside an ASCII character gives the order away. */
        bool big_endian = start.data[0] == '\0' || slice_skip(&start, "\xfe\xff");
        if (big_endian || start.data[1] == '\0' || slice_skip(&start, "\xff\xfe")) {
            decode_utf16(text, big_endian);
        }
    }
    start = buf_slice(text);
    if (slice_skip(&start, "\xef\xbb\xbf")) {
        buf_consume(text, text->len - start.len);
    }
    normalise_line_ends(text);

    size_t valid = text_valid_len(buf_slice(text));
    if (valid == text->len) {
        return true;
    }
    size_t line = text_place_of(buf_slice(text), valid).line;
    return FAIL(error, "line %zu: not UTF-8 or UTF-16 text; save the file as UTF-8", line);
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
