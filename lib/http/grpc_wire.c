#include "http/grpc_wire.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdio.h>

#include "base/text.h"

#define TIMEOUT_DIGITS_MAX 99999999
#define TIMEOUT_MAX (HOUR * 24 * 3650)

static const char *const code_names[GRPC_CODE_COUNT] = {
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
};

static const struct {
    char letter;
    nanos length;
} timeout_units[] = {
    {'n', 1}, {'u', MICROSECOND}, {'m', MILLISECOND}, {'S', SECOND}, {'M', MINUTE}, {'H', HOUR},
};

const char *grpc_code_name(enum grpc_code code)
{
    return code_names[(unsigned)code < GRPC_CODE_COUNT ? code : GRPC_UNKNOWN];
}

bool grpc_is_content_type(struct slice value)
{
    return slice_skip(&value, "application/grpc") &&
           (value.len == 0 || value.data[0] == '+' || value.data[0] == ';');
}

void grpc_prefix_write(char prefix[GRPC_PREFIX_LEN], uint32_t len)
{
    prefix[0] = 0;
    for (int i = 1; i < GRPC_PREFIX_LEN; i++) {
        prefix[i] = (char)(len >> (32 - 8 * i));
    }
}

bool grpc_prefix_read(struct slice bytes, struct grpc_prefix *prefix)
{
    if (bytes.len < GRPC_PREFIX_LEN) {
        return false;
    }
    *prefix = (struct grpc_prefix){.flags = (uint8_t)bytes.data[0]};
    for (int i = 1; i < GRPC_PREFIX_LEN; i++) {
        prefix->len = prefix->len << 8 | (uint8_t)bytes.data[i];
    }
    return true;
}

size_t grpc_message_encode(char *out, size_t size, struct slice text)
{
    static const char hex[] = "0123456789ABCDEF";
    size_t len = 0;
    /* A header's value may not start or end with a space. */
    text = slice_trim(text);
    while (text.len > 0) {
        size_t char_len = text_char_len(text);
        struct slice character = slice_take(&text, MAX(char_len, 1));
        uint8_t first = (uint8_t)character.data[0];
        bool is_plain = first >= ' ' && first <= '~' && first != '%';
        if (len + (is_plain ? 1 : 3 * character.len) >= size) {
            break;
        }
        if (is_plain) {
            out[len++] = (char)first;
            continue;
        }
        for (size_t i = 0; i < character.len; i++) {
            out[len++] = '%';
            out[len++] = hex[(uint8_t)character.data[i] >> 4];
            out[len++] = hex[(uint8_t)character.data[i] & 15];
        }
    }
    len = slice_trim((struct slice){out, len}).len;
    out[len] = '\0';
    return len;
}

/* The byte that a %XX at the front of `text` stands for, or 0. */
static int escaped_byte(struct slice text)
{
    if (text.len < 3 || text.data[0] != '%') {
        return 0;
    }
    int high = OPENSSL_hexchar2int((unsigned char)text.data[1]);
    int low = OPENSSL_hexchar2int((unsigned char)text.data[2]);
    return high < 0 || low < 0 ? 0 : high * 16 + low;
}

size_t grpc_message_decode(char *out, size_t size, struct slice value)
{
    size_t len = 0;
    while (value.len > 0 && len + 1 < size) {
        int byte = escaped_byte(value);
        out[len++] = (char)(byte != 0 ? byte : value.data[0]);
        slice_take(&value, byte != 0 ? 3 : 1);
    }
    out[len] = '\0';
    return len;
}

struct clock_text grpc_timeout_format(nanos timeout)
{
    timeout = MAX(timeout, 1);
    size_t unit = 0;
    while ((timeout - 1) / timeout_units[unit].length >= TIMEOUT_DIGITS_MAX) {
        unit++;
    }
    struct clock_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%c",
             (timeout - 1) / timeout_units[unit].length + 1, timeout_units[unit].letter);
    return result;
}

bool grpc_timeout_parse(struct slice value, nanos *timeout)
{
    value = slice_trim(value);
    if (value.len < 2) {
        return false;
    }
    struct slice digits = slice_take(&value, value.len - 1);
    nanos count = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9') {
            return false;
        }
        count = MIN(count * 10 + (digits.data[i] - '0'), TIMEOUT_MAX);
    }
    for (size_t i = 0; i < ARRAY_LEN(timeout_units); i++) {
        nanos length = timeout_units[i].length;
        if (value.data[0] == timeout_units[i].letter) {
            *timeout = count > TIMEOUT_MAX / length ? TIMEOUT_MAX : count * length;
            return true;
        }
    }
    return false;
}
