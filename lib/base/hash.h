/* Hash tables that a caller cannot flood: uthash, over SipHash-1-3 with a random key. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>

#include "base/mem.h"

/* The key is drawn once for each process, so never let an order of hashes reach any output. */
uint64_t hash_bytes(const void *data, size_t len);
uint64_t hash_keyed(const uint64_t with[2], const void *data, size_t len);

#define HASH_FUNCTION(key, len, hash) ((hash) = (unsigned)hash_bytes((key), (len)))
#define uthash_fatal(message) mem_exhausted()
#include <uthash.h>

#endif
