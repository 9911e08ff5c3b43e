#include "kube/request.h"

#include "base/escape.h"
#include "base/text.h"

static bool add_segment(struct buf *out, const char *segment, struct error *error)
{
    if (segment == NULL) {
        return true;
    }
    /* The server decodes a path before it routes it, so escaping a slash would not be enough. */
    if (segment[0] == '\0' || text_equal(segment, ".") || text_equal(segment, "..") ||
        strpbrk(segment, "/%") != NULL) {
        return FAIL(error, "\"%s\" cannot be the name of a Kubernetes object", segment);
    }
    buf_add_char(out, '/');
    escape_url(out, slice_of(segment));
    return true;
}

bool kube_request_path(struct buf *out, const struct kube_request *request, struct error *error)
{
    const char *version = request->resource.api_version;
    buf_printf(out, "/%s/%s", strchr(version, '/') != NULL ? "apis" : "api", version);
    if (request->namespace != NULL) {
        buf_add_text(out, "/namespaces");
    }
    if (!add_segment(out, request->namespace, error) ||
        !add_segment(out, request->resource.plural, error) ||
        !add_segment(out, request->name, error) || !add_segment(out, request->subresource, error)) {
        return false;
    }
    if (request->query != NULL) {
        buf_printf(out, "?%s", request->query);
    }
    return true;
}

void kube_query_add_name(struct buf *query, const char *name)
{
    if (name != NULL) {
        buf_add_text(query, "&fieldSelector=metadata.name%3D");
        escape_url(query, slice_of(name));
    }
}

/* The server quotes a whole object that it finds invalid, and objects hold credentials. */
static size_t safe_len(const char *message)
{
    size_t len = strcspn(message, "{\n");
    const char *go_map = strstr(message, "map[");
    return go_map != NULL ? MIN(len, (size_t)(go_map - message)) : len;
}

void kube_status_describe(struct error *out, int status, const cJSON *body)
{
    bool is_status = text_equal(json_text(body, "kind"), "Status");
    const char *message = is_status ? json_text(body, "message") : NULL;
    if (status == 401) {
        error_set(out, "the API server does not accept our credentials (HTTP 401)");
    } else if (message == NULL || message[0] == '\0') {
        error_set(out, "the API server answered HTTP %d", status);
    } else {
        size_t len = safe_len(message);
        error_set(out, "%.*s%s (HTTP %d)", (int)len, message, message[len] != '\0' ? "..." : "",
                  status);
    }
}

nanos kube_status_retry_after(const cJSON *body)
{
    double seconds = 0;
    if (!json_number(body, "details.retryAfterSeconds", &seconds) || seconds < 0) {
        return 0;
    }
    return (nanos)MIN(seconds, 3600) * SECOND;
}
