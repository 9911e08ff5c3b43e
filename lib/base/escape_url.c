/* Apart from escape.c, so that a program that builds no URL does not load libcurl. */
#include <curl/curl.h>

#include "base/escape.h"
#include "base/mem.h"

void escape_url(struct buf *out, struct slice text)
{
    if (text.len > 0) {
        char *escaped = mem_check(curl_easy_escape(NULL, text.data, (int)text.len));
        buf_add_text(out, escaped);
        curl_free(escaped);
    }
}

bool unescape_url(struct buf *out, struct slice text, bool plus_is_space)
{
    AUTO_BUF struct buf encoded = {0};
    size_t escapes = 0;
    for (size_t i = 0; i < text.len; i++) {
        escapes += text.data[i] == '%';
        buf_add_char(&encoded, (char)(plus_is_space && text.data[i] == '+' ? ' ' : text.data[i]));
    }
    int len;
    char *decoded = mem_check(curl_easy_unescape(NULL, buf_text(&encoded), (int)text.len, &len));
    buf_add_slice(out, (struct slice){decoded, (size_t)len});
    curl_free(decoded);
    /* libcurl keeps a malformed escape as text, where a good one loses two bytes. */
    return (size_t)len + 2 * escapes == text.len;
}
