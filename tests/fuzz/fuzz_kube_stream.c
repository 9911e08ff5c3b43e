/* Watch streams and list pages: any split of the bytes gives the same objects. */
#include "fuzz.h"

#include "kube/request.h"
#include "kube/stream.h"

static void record(void *context, const cJSON *value, const char *failure)
{
    fuzz_require((value == NULL) != (failure == NULL));
    struct buf *seen = context;
    if (value != NULL) {
        const cJSON *status = json_get(value, "object");
        struct error description;
        kube_status_describe(&description, 500, status);
        fuzz_require(strchr(description.message, '{') == NULL);
        fuzz_require(kube_status_retry_after(status) >= 0);
        json_write(seen, value);
    }
    buf_add_char(seen, '\n');
}

static void read_in_pieces(bool list, struct slice bytes, size_t piece, struct buf *seen)
{
    struct kube_stream stream = {
        .kind = list ? KUBE_STREAM_LIST : KUBE_STREAM_WATCH, .on_value = record, .context = seen};
    while (bytes.len > 0) {
        kube_stream_feed(&stream, slice_take(&bytes, piece));
    }
    struct error error;
    AUTO_JSON cJSON *envelope = kube_stream_envelope(&stream, &error);
    record(seen, envelope, envelope == NULL ? error.message : NULL);
    kube_stream_reset(&stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice bytes = {(const char *)data, size};
    for (int list = 0; list < 2; list++) {
        AUTO_BUF struct buf whole = {0};
        AUTO_BUF struct buf split = {0};
        read_in_pieces(list, bytes, size, &whole);
        read_in_pieces(list, bytes, 1 + size % 7, &split);
        fuzz_require(slice_equal(buf_slice(&whole), buf_slice(&split)));
    }
    return 0;
}
