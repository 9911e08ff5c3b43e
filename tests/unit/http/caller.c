#include "caller.h"

#include "base/mem.h"
#include "unit.h"

#define FRAME_MAX (16 * KIB)

static void add_number(struct buf *out, uint32_t number, int bytes)
{
    while (bytes-- > 0) {
        buf_add_char(out, (char)(number >> (8 * bytes)));
    }
}

static uint32_t take_number(struct slice *rest, size_t bytes)
{
    uint32_t number = 0;
    require(rest->len >= bytes);
    while (bytes-- > 0) {
        number = number << 8 | (uint8_t)slice_take(rest, 1).data[0];
    }
    return number;
}

void caller_frame(struct caller *caller, uint8_t type, uint8_t flags, uint32_t stream,
                  struct slice payload)
{
    add_number(&caller->unsent, (uint32_t)payload.len, 3);
    add_number(&caller->unsent, type, 1);
    add_number(&caller->unsent, flags, 1);
    add_number(&caller->unsent, stream, 4);
    buf_add_slice(&caller->unsent, payload);
}

void caller_number(struct caller *caller, uint8_t type, uint32_t stream, uint32_t number)
{
    AUTO_BUF struct buf payload = {0};
    add_number(&payload, number, 4);
    caller_frame(caller, type, 0, stream, buf_slice(&payload));
}

void caller_open(struct caller *caller, uint32_t window)
{
    *caller = (struct caller){0};
    rig_open(&caller->rig);
    require(nghttp2_hd_deflate_new(&caller->deflater, 4096) == 0);
    require(nghttp2_hd_inflate_new(&caller->inflater) == 0);
    buf_add_text(&caller->unsent, NGHTTP2_CLIENT_MAGIC);
    AUTO_BUF struct buf settings = {0};
    add_number(&settings, NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 2);
    add_number(&settings, window, 4);
    caller_frame(caller, NGHTTP2_SETTINGS, 0, 0, buf_slice(&settings));
    caller_number(caller, NGHTTP2_WINDOW_UPDATE, 0, 1U << 30);
}

void caller_close(struct caller *caller)
{
    rig_close(&caller->rig);
    nghttp2_hd_deflate_del(caller->deflater);
    nghttp2_hd_inflate_del(caller->inflater);
    buf_free(&caller->unsent);
    buf_free(&caller->heard);
}

void caller_head(struct caller *caller, uint32_t stream, const char *const *headers, bool is_last)
{
    nghttp2_nv fields[128];
    size_t count = 0;
    for (; headers[0] != NULL; headers += 2) {
        fields[count++] = (nghttp2_nv){(uint8_t *)headers[0], (uint8_t *)headers[1],
                                       strlen(headers[0]), strlen(headers[1]), 0};
    }
    size_t bound = nghttp2_hd_deflate_bound(caller->deflater, fields, count);
    AUTO_FREE uint8_t *block = mem_alloc(bound);
    ssize_t len = nghttp2_hd_deflate_hd(caller->deflater, block, bound, fields, count);
    require(len > 0);
    struct slice rest = {(const char *)block, (size_t)len};
    for (bool is_first = true; rest.len > 0; is_first = false) {
        struct slice part = slice_take(&rest, FRAME_MAX);
        int flags = (is_first && is_last ? NGHTTP2_FLAG_END_STREAM : 0) |
                    (rest.len == 0 ? NGHTTP2_FLAG_END_HEADERS : 0);
        caller_frame(caller, is_first ? NGHTTP2_HEADERS : NGHTTP2_CONTINUATION, (uint8_t)flags,
                     stream, part);
    }
}

void caller_data(struct caller *caller, uint32_t stream, struct slice data, bool is_last)
{
    caller_frame(caller, NGHTTP2_DATA, is_last ? NGHTTP2_FLAG_END_STREAM : 0, stream, data);
}

void caller_message(struct caller *caller, uint32_t stream, const char *text, bool is_last)
{
    AUTO_BUF struct buf message = {0};
    add_number(&message, 0, 1);
    add_number(&message, (uint32_t)strlen(text), 4);
    buf_add_text(&message, text);
    caller_data(caller, stream, buf_slice(&message), is_last);
}

void caller_call(struct caller *caller, uint32_t stream, const char *path, const char *text)
{
    caller_head(caller, stream, HEADERS(GRPC(path)), false);
    caller_message(caller, stream, text, true);
}

static void describe_headers(struct caller *caller, struct slice block)
{
    int flags = 0;
    while ((flags & NGHTTP2_HD_INFLATE_FINAL) == 0) {
        nghttp2_nv field;
        ssize_t used = nghttp2_hd_inflate_hd2(caller->inflater, &field, &flags,
                                              (const uint8_t *)block.data, block.len, 1);
        require(used >= 0);
        slice_take(&block, (size_t)used);
        if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0 && strcmp((char *)field.name, "date") != 0) {
            buf_printf(&caller->heard, " %s=%s", field.name, field.value);
        }
    }
    nghttp2_hd_inflate_end_headers(caller->inflater);
}

static void describe_data(struct buf *out, struct slice data)
{
    if (data.len > 100) {
        buf_printf(out, " %zu bytes", data.len);
        return;
    }
    buf_add_char(out, ' ');
    for (size_t i = 0; i < data.len; i++) {
        uint8_t byte = (uint8_t)data.data[i];
        buf_printf(out, byte == 0 ? "_" : byte < ' ' ? "<%d>" : "%c", byte);
    }
}

static void describe_frame(struct caller *caller, struct slice *rest)
{
    struct buf *out = &caller->heard;
    uint32_t len = take_number(rest, 3);
    uint32_t type = take_number(rest, 1);
    uint32_t flags = take_number(rest, 1);
    uint32_t stream = take_number(rest, 4);
    struct slice payload = slice_take(rest, len);
    if (type == NGHTTP2_HEADERS) {
        buf_printf(out, "%u head", stream);
        describe_headers(caller, payload);
    } else if (type == NGHTTP2_DATA) {
        buf_printf(out, "%u data", stream);
        describe_data(out, payload);
    } else if (type == NGHTTP2_RST_STREAM) {
        buf_printf(out, "%u reset %s", stream, nghttp2_http2_strerror(take_number(&payload, 4)));
    } else if (type == NGHTTP2_GOAWAY) {
        uint32_t last = take_number(&payload, 4);
        buf_printf(out, "goaway %u %s", last, nghttp2_http2_strerror(take_number(&payload, 4)));
    } else if (type == NGHTTP2_PING) {
        buf_add_text(out, "ping");
    } else {
        return;
    }
    buf_add_text(out, stream != 0 && (flags & NGHTTP2_FLAG_END_STREAM) != 0 ? " end\n" : "\n");
}

const char *caller_hear(struct caller *caller)
{
    rig_feed(&caller->rig, buf_slice(&caller->unsent));
    caller->unsent.len = 0;
    caller->heard.len = 0;
    struct slice rest = buf_slice(&caller->rig.output);
    while (rest.len > 0) {
        describe_frame(caller, &rest);
    }
    caller->rig.output.len = 0;
    return buf_text(&caller->heard);
}
