#include "api/keyring.h"

#include <ctype.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/secret.h"
#include "base/text.h"

#define WORDS_MAX 3

/* Returns the number of words, up to one more than fit. */
static size_t split_words(struct slice line, struct slice words[static WORDS_MAX])
{
    size_t count = 0;
    for (line = slice_trim(line); line.len > 0 && count < WORDS_MAX; line = slice_trim(line)) {
        size_t len = 0;
        while (len < line.len && line.data[len] != ' ' && line.data[len] != '\t') {
            len++;
        }
        words[count++] = slice_take(&line, len);
    }
    return line.len > 0 ? count + 1 : count;
}

/* Whether it has a long run of letters and digits with several digits, as a generated key has. */
static bool looks_generated(struct slice word)
{
    size_t run = 0;
    size_t digits = 0;
    for (size_t i = 0; i < word.len && (run < 12 || digits < 2); i++) {
        unsigned char byte = (unsigned char)word.data[i];
        run = isalnum(byte) ? run + 1 : 0;
        digits = run > 0 ? digits + (isdigit(byte) ? 1 : 0) : 0;
    }
    return run >= 12 && digits >= 2;
}

static bool check_words(const struct slice *words, size_t count, struct error *error)
{
    if (count > 1 && words[1].data[0] == '#') {
        return FAIL(error, "a comment needs a line of its own");
    }
    if (count > WORDS_MAX ||
        (count == WORDS_MAX && !slice_is(words[2], "admin") && !slice_is(words[2], "read"))) {
        return FAIL(error, "expected KEY, NAME KEY or NAME KEY admin, or NAME KEY read");
    }
    /* Read as NAME KEY, it would let in anyone who sends "admin", and publish the real key. */
    if (count == 2 && slice_is_nocase(words[1], "admin")) {
        return FAIL(error, "an admin key needs a name: NAME KEY admin");
    }
    if (count == 2 && slice_is_nocase(words[1], "read")) {
        return FAIL(error, "a read key needs a name: NAME KEY read");
    }
    if (count > 1 && (words[0].len > KEY_NAME_MAX || !text_is_valid(words[0]))) {
        return FAIL(error, "a name must be text of at most %d bytes", KEY_NAME_MAX);
    }
    /* The same goes for any name that is written after its key. */
    if (count > 1 && looks_generated(words[0]) && !looks_generated(words[1])) {
        return FAIL(error, "the first word looks like a key, and the second like a name: write "
                           "NAME KEY");
    }
    struct slice secret = words[count > 1 ? 1 : 0];
    if (secret.len > KEY_LEN_MAX || !text_is_token(secret)) {
        return FAIL(error, "a key must be at most %d characters of visible ASCII", KEY_LEN_MAX);
    }
    return true;
}

static bool read_lines(struct keyring *keyring, struct slice text, struct error *error)
{
    size_t unnamed = 0;
    for (int line = 1; text.len > 0; line++) {
        struct slice words[WORDS_MAX] = {0};
        size_t count = split_words(slice_split_line(&text), words);
        if (count == 0 || words[0].data[0] == '#') {
            continue;
        }
        if (!check_words(words, count, error)) {
            return FAIL_WRAP(error, "line %d", line);
        }
        struct slice secret = words[count > 1 ? 1 : 0];
        struct key *key = ARRAY_PUSH(keyring);
        key->secret = mem_copy(secret.data, secret.len);
        key->hash = hash_bytes(secret.data, secret.len);
        key->is_admin = slice_is(words[2], "admin");
        key->is_reader = slice_is(words[2], "read");
        key->line = line;
        key->has_name = count > 1;
        if (key->has_name) {
            snprintf(key->name, sizeof key->name, "%.*s", SLICE_ARGS(words[0]));
        } else {
            snprintf(key->name, sizeof key->name, "key-%zu", ++unnamed);
        }
    }
    return keyring->count > 0 || FAIL(error, "it holds no keys");
}

static int compare_hashes(const void *a, const void *b)
{
    uint64_t first = ((const struct key *)a)->hash;
    uint64_t second = ((const struct key *)b)->hash;
    return (first > second) - (first < second);
}

/* A line may be repeated, as when two files are joined, but a key has one name and one role. */
static bool is_repeat(const struct key *a, const struct key *b)
{
    return a->is_admin == b->is_admin && a->is_reader == b->is_reader &&
           a->has_name == b->has_name && (!a->has_name || strcmp(a->name, b->name) == 0);
}

static bool sort_keys(struct keyring *keyring, struct error *error)
{
    mem_sort(keyring->items, keyring->count, sizeof *keyring->items, compare_hashes);
    for (size_t i = 1; i < keyring->count; i++) {
        const struct key *a = &keyring->items[i - 1];
        const struct key *b = &keyring->items[i];
        if (a->hash == b->hash && !is_repeat(a, b)) {
            return FAIL(error, "line %d: the same key is on line %d, with another name or role",
                        MAX(a->line, b->line), MIN(a->line, b->line));
        }
    }
    return true;
}

struct keyring *keyring_parse(struct slice text, struct error *error)
{
    struct keyring *keyring = mem_alloc(sizeof *keyring);
    atomic_init(&keyring->references, 1);
    if (!read_lines(keyring, text, error) || !sort_keys(keyring, error)) {
        keyring_release(keyring);
        return NULL;
    }
    return keyring;
}

struct keyring *keyring_hold(struct keyring *keyring)
{
    keyring->references++;
    return keyring;
}

void keyring_release(struct keyring *keyring)
{
    if (keyring == NULL || --keyring->references > 0) {
        return;
    }
    for (size_t i = 0; i < keyring->count; i++) {
        secret_free(keyring->items[i].secret);
    }
    free(keyring->items);
    free(keyring);
}

const struct key *keyring_find(const struct keyring *keyring, struct slice offered)
{
    /* The search sees only a hash under this process's secret, which a caller cannot steer. */
    struct key wanted = {.hash = hash_bytes(offered.data, offered.len)};
    const struct key *key =
        bsearch(&wanted, keyring->items, keyring->count, sizeof wanted, compare_hashes);
    return key != NULL && secret_equal(offered, slice_of(key->secret)) ? key : NULL;
}
