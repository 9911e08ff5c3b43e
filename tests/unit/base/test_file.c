#include "unit.h"

#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"

TEST(text_is_the_same_however_it_was_saved)
{
    const struct slice saved[] = {
        SLICE("x\r\n\xf0\x9f\x99\x82\n"),
        SLICE("\xef\xbb\xbfx\r\n\xf0\x9f\x99\x82\n"),
        SLICE("\xff\xfex\0\r\0\n\0\x3d\xd8\x42\xde\n\0"),
        SLICE("\xfe\xff\0x\0\r\0\n\xd8\x3d\xde\x42\0\n"),
    };
    for (size_t i = 0; i < ARRAY_LEN(saved); i++) {
        struct error error;
        AUTO_BUF struct buf text = {0};
        buf_add_slice(&text, saved[i]);
        assert_true(file_decode(&text, &error));
        assert_true(slice_equal(buf_slice(&text), saved[0]));
    }
}

TEST(another_encoding_is_refused_with_its_line)
{
    const struct slice saved[] = {SLICE("ok\ncaf\xe9"), SLICE("ok\nx\0y"),
                                  SLICE("\xff\xfe\n\0\x3d\xd8x\0"), SLICE("\xff\xfe\n\0x")};
    for (size_t i = 0; i < ARRAY_LEN(saved); i++) {
        struct error error;
        AUTO_BUF struct buf text = {0};
        buf_add_slice(&text, saved[i]);
        assert_false(file_decode(&text, &error));
        assert_contains(error.message, "line 2: not UTF-8");
    }
}

TEST(utf16_with_no_mark_is_told_how_to_be_saved)
{
    struct error error;
    AUTO_BUF struct buf text = {0};
    buf_add_slice(&text, SLICE("x\0\n\0"));
    assert_false(file_decode(&text, &error));
    assert_contains(error.message, "save the file as UTF-8");
}

TEST(reading_has_a_limit_and_names_the_file)
{
    char path[] = "file-XXXXXX";
    close(mkstemp(path));
    struct error error;
    AUTO_BUF struct buf text = {0};
    assert_true(file_write(path, SLICE("# ours\r\nkey-1 \r\n"), &error));
    assert_false(file_read_text(path, 15, &text, &error));
    assert_contains(error.message, "limit of 15 bytes");
    assert_true(file_read_text(path, 16, &text, &error));

    char *secret = secret_read(path, &error);
    assert_string_equal(secret, "key-1");
    secret_free(secret);

    unlink(path);
    assert_null(secret_read(path, &error));
    assert_contains(error.message, path);
    assert_null(secret_read("/dev/zero", &error));
    assert_null(secret_read("/", &error));
    assert_false(file_write("/dev/full", SLICE("x"), &error));
}

TEST(a_secret_is_one_word_and_is_never_quoted)
{
    struct error error;
    static const char *const bad[] = {"", " \n", "hunter2 hunter3", "hunter2\nhunter3",
                                      "hunter\x7f"};
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_null(secret_parse(slice_of(bad[i]), &error));
        assert_null(strstr(error.message, "hunter"));
    }
    char *secret = secret_parse(SLICE("#generated\n"), &error);
    assert_string_equal(secret, "#generated");
    secret_free(secret);
}

TEST(lines_may_end_in_any_of_the_three_ways)
{
    struct error error;
    assert_null(secret_parse(SLICE("# a\r\n# b\rone\ntwo"), &error));
    assert_contains(error.message, "line 4: a second key");
}

TEST(secrets_are_equal_only_in_whole)
{
    assert_true(secret_equal(SLICE("abc"), SLICE("abc")));
    assert_false(secret_equal(SLICE("ab"), SLICE("abc")));
    assert_false(secret_equal(SLICE("abcc"), SLICE("abc")));
    assert_false(secret_equal(SLICE("abd"), SLICE("abc")));
    assert_false(secret_equal(SLICE(""), SLICE("abc")));
    assert_false(secret_equal(SLICE("a"), SLICE("")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_the_same_however_it_was_saved),
        cmocka_unit_test(another_encoding_is_refused_with_its_line),
        cmocka_unit_test(utf16_with_no_mark_is_told_how_to_be_saved),
        cmocka_unit_test(reading_has_a_limit_and_names_the_file),
        cmocka_unit_test(a_secret_is_one_word_and_is_never_quoted),
        cmocka_unit_test(lines_may_end_in_any_of_the_three_ways),
        cmocka_unit_test(secrets_are_equal_only_in_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
