#include "base/escape.h"

#include <stdlib.h>

#include "base/text.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Writes the escaped form of an ASCII or C1 character, or returns false to keep it as it is. */
typedef bool escaper(struct buf *out, unsigned code);

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\' && byte != '&' &&
           byte != '\'' && byte != '<' && byte != '>';
}

/* How many bytes at the front no escaper changes. */
static size_t plain_len(struct slice text)
{
    size_t len = 0;
    while (len < text.len && is_plain((unsigned char)text.data[len])) {
        len++;
    }
    return len;
}

static void escape(struct buf *out, struct slice text, escaper *replace)
{
    while (text.len > 0) {
        buf_add_slice(out, slice_take(&text, plain_len(text)));
        if (text.len == 0) {
            break;
        }
        size_t len = text_char_len(text);
        struct slice character = slice_take(&text, MAX(len, 1));
        unsigned char lead = (unsigned char)character.data[0];
        if (len == 0) {
            buf_add_text(out, REPLACEMENT_CHARACTER);
        } else if (lead > 0xc2 || !replace(out, (unsigned char)character.data[len - 1])) {
            buf_add_slice(out, character);
        }
    }
}

static bool replace_control(struct buf *out, unsigned code)
{
    if (code == '\n' || code == '\r' || code == '\t') {
        buf_add_text(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
        return true;
    }
    if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
        buf_printf(out, "\\u%04x", code);
        return true;
    }
    return false;
}

static bool replace_quoting(struct buf *out, unsigned code)
{
    if (code != '"' && code != '\\') {
        return false;
    }
    buf_add_char(out, '\\');
    buf_add_char(out, (char)code);
    return true;
}

static bool replace_json(struct buf *out, unsigned code)
{
    return replace_quoting(out, code) || replace_control(out, code);
}

static bool replace_label(struct buf *out, unsigned code)
{
    if (code < 0x20) {
        buf_add_text(out, code == '\n' ? "\\n" : REPLACEMENT_CHARACTER);
        return true;
    }
    return replace_quoting(out, code);
}

static bool replace_html(struct buf *out, unsigned code)
{
    const char *entity = code == '&'    ? "&amp;"
                         : code == '<'  ? "&lt;"
                         : code == '>'  ? "&gt;"
                         : code == '"'  ? "&quot;"
                         : code == '\'' ? "&#39;"
                         : code == '\0' ? REPLACEMENT_CHARACTER
                                        : NULL;
    buf_add_text(out, entity);
    return entity != NULL;
}

void escape_json(struct buf *out, struct slice text)
{
    buf_add_char(out, '"');
    escape(out, text, replace_json);
    buf_add_char(out, '"');
}

void escape_html(struct buf *out, struct slice text)
{
    escape(out, text, replace_html);
}

void escape_terminal(struct buf *out, struct slice text)
{
    escape(out, text, replace_control);
}

void escape_label(struct buf *out, struct slice text)
{
    escape(out, text, replace_label);
}
