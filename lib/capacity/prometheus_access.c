#include "capacity/prometheus_access.h"

#include "base/escape.h"
#include "base/field.h"

#define HEADER_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

const char *const access_file_fields[ACCESS_FILE_COUNT] = {
    [ACCESS_TOKEN] = "tokenFile", [ACCESS_PASSWORD] = "basicAuth.passwordFile",
    [ACCESS_CA] = "caFile",       [ACCESS_CERTIFICATE] = "certFile",
    [ACCESS_KEY] = "keyFile",
};

bool prometheus_read_text(const cJSON *map, const char *key, struct arena *arena,
                          const char **value, struct error *error)
{
    const char *text = NULL;
    if (!field_text(map, key, &text, error)) {
        return false;
    }
    if (text == NULL) {
        return true;
    }
    struct slice trimmed = slice_trim(slice_of(text));
    if (trimmed.len > PROMETHEUS_TEXT_MAX) {
        return FIELD_FAIL(error, key[0] != '\0' ? json_at(map, key) : map,
                          "%s: must be at most %d bytes", key[0] != '\0' ? key : "a value",
                          PROMETHEUS_TEXT_MAX);
    }
    *value = trimmed.len > 0 ? arena_copy(arena, trimmed) : NULL;
    return true;
}

static bool write_header(struct buf *out, const char *name, const char *value, struct error *error)
{
    if (name[strspn(name, HEADER_LETTERS)] != '\0' || strpbrk(value, "\r\n") != NULL) {
        return FAIL(error, "a name is letters, digits and \"-_.\", and a value is one line");
    }
    buf_printf(out, "%s: %s", name, value);
    return !slice_is_nocase(slice_of(name), "authorization") ||
           FAIL(error, "Authorization is a secret, so use tokenFile or basicAuth");
}

static bool write_param(struct buf *out, const char *name, const char *value, struct error *error)
{
    escape_url(out, slice_of(name));
    buf_add_char(out, '=');
    escape_url(out, slice_of(value));
    return strcmp(name, "query") != 0 || FAIL(error, "the proxy sets \"query\" itself");
}

static bool read_pairs(const cJSON *section, const char *key,
                       bool (*write)(struct buf *, const char *, const char *, struct error *),
                       struct arena *arena, struct name_list *pairs, struct error *error)
{
    const cJSON *map = NULL;
    if (!field_object(section, key, &map, error)) {
        return false;
    }
    if (json_count(map) > PROMETHEUS_HEADERS_MAX) {
        return FIELD_FAIL(error, map, "%s: there are over %d", key, PROMETHEUS_HEADERS_MAX);
    }
    const char **items = arena_array(arena, json_count(map), sizeof *items);
    *pairs = map != NULL ? (struct name_list){items, 0} : *pairs;
    JSON_EACH (item, map) {
        AUTO_BUF struct buf pair = {0};
        const char *value = NULL;
        if (!prometheus_read_text(item, "", arena, &value, error)) {
            return false;
        }
        if (item->string[0] == '\0' || value == NULL) {
            return FIELD_FAIL(error, item, "%s: each needs a name and a value", key);
        }
        if (!write(&pair, item->string, value, error)) {
            return FIELD_FAIL(error, item, "%s: %s", key, error->message);
        }
        items[pairs->count++] = arena_copy(arena, buf_slice(&pair));
    }
    return true;
}

/* A section's own way to sign in replaces the one that it inherits. */
static bool read_sign_in(const cJSON *section, struct arena *arena,
                         struct prometheus_access *access, struct error *error)
{
    const cJSON *basic = json_get(section, "basicAuth");
    if (basic != NULL || json_get(section, "tokenFile") != NULL) {
        access->username = access->files[ACCESS_TOKEN] = access->files[ACCESS_PASSWORD] = NULL;
    }
    if (basic != NULL && !field_known(basic, FIELDS("username", "passwordFile"), error)) {
        return false;
    }
    for (size_t i = 0; i < ACCESS_FILE_COUNT; i++) {
        if (!prometheus_read_text(section, access_file_fields[i], arena, &access->files[i],
                                  error)) {
            return false;
        }
    }
    if (!prometheus_read_text(basic, "username", arena, &access->username, error)) {
        return false;
    }
    if (basic != NULL && (access->username == NULL || strchr(access->username, ':') != NULL ||
                          access->files[ACCESS_PASSWORD] == NULL)) {
        return FIELD_FAIL(error, basic,
                          "basicAuth: needs a passwordFile, and a username with no :");
    }
    if (basic != NULL && access->files[ACCESS_TOKEN] != NULL) {
        return FIELD_FAIL(error, basic, "give tokenFile or basicAuth, not both");
    }
    return (access->files[ACCESS_CERTIFICATE] == NULL) == (access->files[ACCESS_KEY] == NULL) ||
           FIELD_FAIL(error, section, "certFile and keyFile go together");
}

bool prometheus_access_read(const cJSON *section, struct arena *arena,
                            struct prometheus_access *access, struct error *error)
{
    return prometheus_read_text(section, "url", arena, &access->url, error) &&
           read_sign_in(section, arena, access, error) &&
           read_pairs(section, "headers", write_header, arena, &access->headers, error) &&
           read_pairs(section, "params", write_param, arena, &access->params, error);
}
