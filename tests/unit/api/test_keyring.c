#include "unit.h"

#include "api/keyring.h"

static void assert_key(const struct keyring *keyring, const char *secret, const char *name,
                       bool is_admin)
{
    const struct key *key = keyring_find(keyring, slice_of(secret));
    require(key != NULL);
    assert_string_equal(key->name, name);
    assert_int_equal(key->is_admin, is_admin);
}

TEST(each_form_of_line_is_read)
{
    struct error error;
    struct keyring *keyring = keyring_parse(
        SLICE("# callers\nfirst\n\n  ci \t sec#ond  \n\t# old\nops third admin\nci fourth\nfifth"),
        &error);
    require(keyring != NULL);
    assert_key(keyring, "first", "key-1", false);
    assert_key(keyring, "sec#ond", "ci", false);
    assert_key(keyring, "third", "ops", true);
    assert_key(keyring, "fourth", "ci", false);
    assert_key(keyring, "fifth", "key-2", false);

    static const char *const strangers[] = {NULL, "firs", "firstt", "FIRST", "ci", "admin", "#"};
    for (size_t i = 0; i < ARRAY_LEN(strangers); i++) {
        assert_null(keyring_find(keyring, slice_of(strangers[i])));
    }
    keyring_release(keyring);
}

TEST(a_repeated_line_does_no_harm)
{
    struct error error;
    struct keyring *keyring = keyring_parse(SLICE("bare\nci named\nbare\nci named\n"), &error);
    require(keyring != NULL);
    assert_key(keyring, "named", "ci", false);
    assert_non_null(keyring_find(keyring, SLICE("bare")));
    keyring_release(keyring);
}

TEST(a_long_name_is_not_taken_for_a_key)
{
    struct error error;
    struct keyring *keyring = keyring_parse(
        SLICE("productioncontroller2 a\nteam-2026-12-25 b\ncontroller2026 4be0c1f2a9d84d6f"),
        &error);
    require(keyring != NULL);
    assert_key(keyring, "4be0c1f2a9d84d6f", "controller2026", false);
    keyring_release(keyring);
}

TEST(a_bad_file_is_refused_without_being_quoted)
{
    static const char *const cases[][2] = {
        {"", "no keys"},
        {"# s3cret\n", "no keys"},
        {"\ns3cret admin", "line 2: an admin key needs a name"},
        {"s3cret4be0c1f2 scoring-controller", "line 1: the first word looks like a key"},
        {"s3cret-4be0-c1f2-a9d84d6f4be0 ops admin", "line 1: the first word looks like a key"},
        {"s3cret #ci", "line 1: a comment needs a line"},
        {"ci s3cret root", "line 1: expected"},
        {"ci s3cret admin now", "line 1: expected"},
        {"ci s3cret\xc2\xa0", "line 1: a key must be"},
        {"a s3cret\na s3cret admin", "line 2: the same key is on line 1"},
        {"a s3cret\nb other\nc s3cret", "line 3: the same key is on line 1"},
        {"s3cret-s3cret-s3cret-s3cret-s3cret-s3cret-s3cret-s3cret-s3cret-s3cret ci", "a name must"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct error error;
        assert_null(keyring_parse(slice_of(cases[i][0]), &error));
        assert_contains(error.message, cases[i][1]);
        assert_null(strstr(error.message, "s3cret"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_of_line_is_read),
        cmocka_unit_test(a_repeated_line_does_no_harm),
        cmocka_unit_test(a_long_name_is_not_taken_for_a_key),
        cmocka_unit_test(a_bad_file_is_refused_without_being_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
