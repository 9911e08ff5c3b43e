/* What people type in a flag or a field: durations, quantities, times, addresses, encodings. */
#include "fuzz.h"

#include "base/address.h"
#include "base/base64.h"
#include "base/escape.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"

static void check_numbers(const char *text)
{
    struct error error;
    nanos time;
    nanos time_again;
    double number;
    double number_again;
    size_t size;
    if (units_parse_duration(text, &time, &error)) {
        fuzz_require(units_parse_duration(units_format_duration(time).text, &time_again, &error));
        fuzz_require(time_again >= 0 && time_again <= time);
    }
    if (units_parse_quantity(text, &number, &error)) {
        fuzz_require(number >= 0 && number_parse(number_format(number).text, &number_again));
        fuzz_require(number_again == number);
        fuzz_require(!units_parse_size(text, &size, &error) || (double)size <= number + 1);
    }
    if (clock_parse(text, &time) && clock_parse(clock_format(time, 9).text, &time_again)) {
        fuzz_require(time_again == time);
    }
}

static void check_encodings(struct slice bytes)
{
    AUTO_BUF struct buf encoded = {0};
    AUTO_BUF struct buf decoded = {0};
    base64_encode(&encoded, bytes);
    fuzz_require(base64_decode(&decoded, buf_slice(&encoded)));
    fuzz_require(slice_equal(buf_slice(&decoded), bytes));

    encoded.len = decoded.len = 0;
    escape_url(&encoded, bytes);
    fuzz_require(unescape_url(&decoded, buf_slice(&encoded), true));
    fuzz_require(slice_equal(buf_slice(&decoded), bytes));

    encoded.len = decoded.len = 0;
    escape_html(&encoded, bytes);
    escape_label(&encoded, bytes);
    escape_terminal(&encoded, bytes);
    fuzz_require(text_is_valid(buf_slice(&encoded)));
    fuzz_require(!base64_decode(&decoded, bytes) || decoded.len <= bytes.len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = mem_copy(data, size);
    struct slice bytes = {(const char *)data, size};
    check_numbers(text);
    check_encodings(bytes);

    struct error error;
    struct address address;
    if (address_parse(text, &address, &error) && address_is_loopback(&address)) {
        fuzz_require(address.host[0] != '\0');
    }
    char *secret = secret_parse(bytes, &error);
    fuzz_require(secret == NULL || text_is_token(slice_of(secret)));
    secret_free(secret);
    return 0;
}
