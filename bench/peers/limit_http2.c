#include <err.h>
#include <string.h>
#include <unistd.h>

#include "limit.h"

#define HEADER(name, value)                                                                        \
    {                                                                                              \
        (uint8_t *)(name), (uint8_t *)(value), sizeof(name) - 1, sizeof(value) - 1,                \
            NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE                           \
    }

static const nghttp2_nv grpc_head[] = {HEADER(":status", "200"),
                                       HEADER("content-type", "application/grpc")};
static const nghttp2_nv grpc_trailer = HEADER("grpc-status", "0");
static const nghttp2_nv json_head[] = {
    HEADER(":status", "200"), HEADER("content-type", "application/json"), HEADER("x-cache", "HIT")};

static ssize_t read_body(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)source;
    const struct limit_answer *answer = context;
    /* The benchmark's clients open windows far larger than the answer. */
    if (room < answer->size) {
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    memcpy(out, answer->body, answer->size);
    *flags = NGHTTP2_DATA_FLAG_EOF;
    if (answer->grpc) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (nghttp2_submit_trailer(session, stream, &grpc_trailer, 1) != 0) {
            return NGHTTP2_ERR_CALLBACK_FAILURE;
        }
    }
    return (ssize_t)answer->size;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    const struct limit_answer *answer = context;
    if (frame->hd.type != NGHTTP2_DATA || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM)) {
        return 0;
    }
    nghttp2_data_provider body = {.read_callback = read_body};
    int32_t stream = frame->hd.stream_id;
    return answer->grpc ? nghttp2_submit_response(session, stream, grpc_head, 2, &body)
                        : nghttp2_submit_response(session, stream, json_head, 3, &body);
}

nghttp2_session *limit_http2_new(struct limit_answer *answer)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0) {
        errx(1, "out of memory");
    }
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_no_http_messaging(options, 1);

    nghttp2_session *session = NULL;
    if (nghttp2_session_server_new2(&session, callbacks, answer, options) != 0 ||
        nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, NULL, 0) != 0) {
        errx(1, "out of memory");
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return session;
}

bool limit_http2_serve(nghttp2_session *session, int fd, const uint8_t *input, size_t size)
{
    static uint8_t output[1 << 20];
    if (nghttp2_session_mem_recv(session, input, size) < 0) {
        return false;
    }
    size_t used = 0;
    const uint8_t *frame = NULL;
    for (ssize_t length; (length = nghttp2_session_mem_send(session, &frame)) != 0;) {
        if (length < 0 || (size_t)length > sizeof output - used) {
            return false;
        }
        memcpy(output + used, frame, (size_t)length);
        used += (size_t)length;
    }
    return used == 0 || write(fd, output, used) == (ssize_t)used;
}
