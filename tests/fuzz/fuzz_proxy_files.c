/* The key file and the overrides file. */
#include "fuzz.h"

#include "api/keyring.h"
#include "base/file.h"
#include "cache/drains.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    AUTO_BUF struct buf text = {0};
    buf_add(&text, data, size);
    if (!file_decode(&text, &error)) {
        return 0;
    }
    struct keyring *keyring = keyring_parse(buf_slice(&text), &error);
    for (size_t i = 0; keyring != NULL && i < keyring->count; i++) {
        const struct key *key = &keyring->items[i];
        /* A line may be repeated, so this can be the key's twin. */
        const struct key *found = keyring_find(keyring, slice_of(key->secret));
        fuzz_require(found != NULL && found->name[0] != '\0' && found->is_admin == key->is_admin);
        fuzz_require(strcmp(found->secret, key->secret) == 0);
    }
    fuzz_require(keyring == NULL || keyring_find(keyring, SLICE("")) == NULL);
    keyring_release(keyring);

    drains_release(drains_parse(buf_slice(&text), &error));
    return 0;
}
