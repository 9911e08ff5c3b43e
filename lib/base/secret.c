#include "base/secret.h"

#include <openssl/crypto.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

/* Room for comments and for UTF-16. */
#define SECRET_FILE_MAX (4 * SECRET_MAX)

static bool find_secret(struct slice text, struct slice *secret, struct error *error)
{
    for (size_t number = 1; text.len > 0; number++) {
        struct slice line = slice_trim(slice_split_line(&text));
        if (line.len == 0 || line.data[0] == '#') {
            continue;
        }
        if (secret->len > 0) {
            return FAIL(error, "line %zu: a second key, where one is expected", number);
        }
        if (!text_is_token(line) || line.len > SECRET_MAX) {
            return FAIL(error, "line %zu: a key is one word of visible ASCII, up to %zu bytes",
                        number, SECRET_MAX);
        }
        *secret = line;
    }
    return secret->len > 0 || FAIL(error, "holds no key");
}

char *secret_parse(struct slice text, struct error *error)
{
    /* A lone word is the key even if it starts with "#", as a generated one may. */
    struct slice secret = slice_trim(text);
    if (!text_is_token(secret) || secret.len > SECRET_MAX) {
        secret = (struct slice){0};
        if (!find_secret(text, &secret, error)) {
            return NULL;
        }
    }
    return mem_copy(secret.data, secret.len);
}

char *secret_read(const char *path, struct error *error)
{
    struct buf text = {0};
    if (!file_read_text(path, SECRET_FILE_MAX, &text, error)) {
        return NULL;
    }
    char *secret = secret_parse(buf_slice(&text), error);
    buf_wipe(&text);
    if (secret == NULL) {
        error_wrap(error, "%s", path);
    }
    return secret;
}

void secret_free(char *secret)
{
    if (secret != NULL) {
        explicit_bzero(secret, strlen(secret));
        free(secret);
    }
}

bool secret_equal(struct slice offered, struct slice secret)
{
    /* Text of another length is compared with itself, so that the time hides the secret's. */
    bool same_len = offered.len == secret.len;
    return CRYPTO_memcmp(offered.data, same_len ? secret.data : offered.data, offered.len) == 0 &&
           same_len;
}
