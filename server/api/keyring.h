/*
 * The callers' keys, from a file with one on each line: `KEY` or `NAME KEY [admin|read]`.
 * Once its callers are set a keyring never changes, and any thread with a reference may read it.
 */
#ifndef API_KEYRING_H
#define API_KEYRING_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/slice.h"

#define KEYRING_FILE_MAX MIB
#define KEY_LEN_MAX 1024
#define KEY_NAME_MAX 63

struct key {
    char name[KEY_NAME_MAX + 1]; /* a key with none is "key-N", the Nth such in the file */
    bool has_name, is_admin, is_reader;
    struct caller *caller; /* for the keyring's maker to set */
    char *secret;
    uint64_t hash;
    int line;
};

struct keyring {
    _Atomic size_t references;
    struct key *items; /* in the order of their hashes */
    size_t count, capacity;
};

/* Gives the caller one reference. An error names the line, and quotes nothing from it. */
MUST_CHECK struct keyring *keyring_parse(struct slice text, struct error *error);
NEVER_NULL struct keyring *keyring_hold(struct keyring *keyring);
/* The last release wipes the keys. NULL is fine. */
void keyring_release(struct keyring *keyring);

/* The time that it takes tells nothing of how near `offered` is to any key. */
const struct key *keyring_find(const struct keyring *keyring, struct slice offered);

#endif
