#include "base/base64.h"

#include <limits.h>
#include <openssl/evp.h>

#include "base/mem.h"

void base64_encode(struct buf *out, struct slice bytes)
{
    while (bytes.len > 0) {
        struct slice part = slice_take(&bytes, 3 * KIB);
        unsigned char *end = (unsigned char *)buf_reserve(out, 4 * KIB);
        out->len += (size_t)EVP_EncodeBlock(end, (const unsigned char *)part.data, (int)part.len);
    }
}

bool base64_decode(struct buf *out, struct slice text)
{
    if (text.len == 0) {
        return true;
    }
    /* OpenSSL would take "-" for the start of a PEM footer, and ignore the rest. */
    if (text.len > INT_MAX || memchr(text.data, '-', text.len) != NULL) {
        return false;
    }
    unsigned char *end = (unsigned char *)buf_reserve(out, text.len);
    int len = 0;
    int last = 0;
    EVP_ENCODE_CTX *decoder = mem_check(EVP_ENCODE_CTX_new());
    EVP_DecodeInit(decoder);
    bool decoded = EVP_DecodeUpdate(decoder, end, &len, (const unsigned char *)text.data,
                                    (int)text.len) >= 0 &&
                   EVP_DecodeFinal(decoder, end + len, &last) == 1;
    EVP_ENCODE_CTX_free(decoder);
    if (decoded) {
        out->len += (size_t)len + (size_t)last;
    }
    return decoded;
}
