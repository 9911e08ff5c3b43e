/* SipHash-1-3. OpenSSL has it only behind a context that costs more than hashing a short key. */
#include "base/hash.h"

#include <endian.h>
#include <string.h>

static uint64_t key[2];

__attribute__((constructor)) static void draw_key(void)
{
    arc4random_buf(key, sizeof key);
}

static uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static inline void mix(uint64_t v[4])
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

static inline void absorb(uint64_t v[4], uint64_t word)
{
    v[3] ^= word;
    mix(v);
    v[0] ^= word;
}

uint64_t hash_keyed(const uint64_t with[2], const void *data, size_t len)
{
    uint64_t v[4] = {with[0] ^ 0x736f6d6570736575, with[1] ^ 0x646f72616e646f6d,
                     with[0] ^ 0x6c7967656e657261, with[1] ^ 0x7465646279746573};
    const unsigned char *bytes = data;
    size_t at = 0;
    for (uint64_t word; len - at >= sizeof word; at += sizeof word) {
        memcpy(&word, &bytes[at], sizeof word);
        absorb(v, le64toh(word));
    }
    uint64_t last = (uint64_t)len << 56;
    for (size_t i = 0; at + i < len; i++) {
        last |= (uint64_t)bytes[at + i] << (8 * i);
    }
    absorb(v, last);

    v[2] ^= 0xff;
    mix(v);
    mix(v);
    mix(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

uint64_t hash_bytes(const void *data, size_t len)
{
    return hash_keyed(key, data, len);
}
