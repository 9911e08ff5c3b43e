#include "figures/credentials.h"

#include <libgen.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/secret.h"

#define PEM_FILE_MAX (4 * MIB)
/* A shorter value, such as a tenant's name, belongs in an error. */
#define SECRET_LIKE_MIN 12

struct credentials credentials_new(const struct prometheus_access *access,
                                   const char *capacity_path)
{
    struct credentials credentials = {.username = mem_text(access->username)};
    AUTO_FREE char *copy = mem_text(capacity_path);
    const char *folder = dirname(copy);
    for (size_t i = 0; i < ACCESS_FILE_COUNT; i++) {
        const char *path = access->files[i];
        credentials.paths[i] =
            path == NULL || path[0] == '/' ? mem_text(path) : mem_format("%s/%s", folder, path);
    }
    return credentials;
}

static bool contains(struct slice text, struct slice part)
{
    return text.len > 0 && part.len > 0 && memmem(text.data, text.len, part.data, part.len) != NULL;
}

/* It may hold any character, but an editor's line end is no part of it. */
static struct slice password_of(const struct credentials *credentials)
{
    return slice_trim(buf_slice(&credentials->texts[ACCESS_PASSWORD]));
}

static bool read_file(const char *path, enum access_file kind, struct buf *text,
                      struct error *error)
{
    if (kind == ACCESS_TOKEN) {
        char *token = secret_read(path, error);
        buf_add_text(text, token);
        secret_free(token);
        return text->len > 0;
    }
    if (!file_read_text(path, kind == ACCESS_PASSWORD ? SECRET_MAX : PEM_FILE_MAX, text, error)) {
        return false;
    }
    /* OpenSSL would ask the terminal for the passphrase. */
    if (kind == ACCESS_KEY && contains(buf_slice(text), SLICE("ENCRYPTED"))) {
        return FAIL(error, "%s is encrypted; save it with no passphrase", path);
    }
    /* With no CA, the system's authorities would be trusted. */
    return slice_trim(buf_slice(text)).len > 0 || FAIL(error, "%s is empty", path);
}

bool credentials_read(struct credentials *credentials, struct error *error)
{
    for (enum access_file kind = 0; kind < ACCESS_FILE_COUNT; kind++) {
        const char *path = credentials->paths[kind];
        if (path != NULL && !read_file(path, kind, &credentials->texts[kind], error)) {
            return FAIL_WRAP(error, "%s", access_file_fields[kind]);
        }
    }
    if (credentials->paths[ACCESS_TOKEN] != NULL) {
        credentials->authorization =
            mem_format("Authorization: Bearer %s", buf_text(&credentials->texts[ACCESS_TOKEN]));
    } else if (credentials->username != NULL) {
        char *pair =
            mem_format("%s:%.*s", credentials->username, SLICE_ARGS(password_of(credentials)));
        struct buf header = {0};
        /* Growing would leave a copy in freed memory. */
        buf_reserve(&header, 2 * strlen(pair) + 32);
        buf_add_text(&header, "Authorization: Basic ");
        base64_encode(&header, slice_of(pair));
        secret_free(pair);
        credentials->authorization = buf_release(&header);
    }
    return true;
}

void credentials_forget(struct credentials *credentials)
{
    for (size_t i = 0; i < ACCESS_FILE_COUNT; i++) {
        buf_wipe(&credentials->texts[i]);
    }
    secret_free(credentials->authorization);
    credentials->authorization = NULL;
}

void credentials_free(struct credentials *credentials)
{
    credentials_forget(credentials);
    for (size_t i = 0; i < ACCESS_FILE_COUNT; i++) {
        free(credentials->paths[i]);
    }
    free(credentials->username);
}

static bool has_long_value(struct slice text, struct name_list pairs, char separator)
{
    for (size_t i = 0; i < pairs.count; i++) {
        struct slice value = slice_of(strchr(pairs.items[i], separator) + 1);
        if (value.len >= SECRET_LIKE_MIN && contains(text, value)) {
            return true;
        }
    }
    return false;
}

bool credentials_are_quoted(const struct credentials *credentials,
                            const struct prometheus_access *access, struct slice text)
{
    const char *header = credentials->authorization;
    return (header != NULL && contains(text, slice_of(strrchr(header, ' ') + 1))) ||
           contains(text, password_of(credentials)) || has_long_value(text, access->headers, ' ') ||
           has_long_value(text, access->params, '=');
}
