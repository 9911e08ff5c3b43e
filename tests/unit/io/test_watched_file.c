#include "unit.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "io/loop.h"
#include "io/watched_file.h"

static bool load(void *context, const struct slice *texts, struct error *error)
{
    buf_printf(context, "%.*s;", SLICE_ARGS(texts[0]));
    return !slice_is(texts[0], "bad") || FAIL(error, "it is bad");
}

static void run_until(uv_loop_t *loop, struct buf *offered, const char *expected)
{
    while (offered->len < strlen(expected)) {
        uv_run(loop, UV_RUN_ONCE);
    }
    assert_string_equal(buf_text(offered), expected);
}

TEST(each_change_is_offered_once)
{
    char path[] = "watched-XXXXXX";
    char next[] = "watched-XXXXXX";
    close(mkstemp(path));
    close(mkstemp(next));
    struct error error;
    uv_loop_t loop;
    AUTO_BUF struct buf offered = {0};
    struct watched_file_options options = {
        .paths = {path}, .limit = KIB, .load = load, .context = &offered};
    require(loop_open(&loop, &error) && file_write(path, SLICE("bad"), &error));
    assert_null(watched_file_new(&loop, &options, &error));
    assert_contains(error.message, path);

    require(file_write(path, SLICE("one"), &error));
    struct watched_file *watched = watched_file_new(&loop, &options, &error);
    require(watched != NULL && file_write(path, SLICE("bad"), &error));
    run_until(&loop, &offered, "bad;one;bad;");
    require(file_write(next, SLICE("two"), &error) && rename(next, path) == 0);
    run_until(&loop, &offered, "bad;one;bad;two;");

    watched_file_free(watched);
    loop_close(&loop);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_change_is_offered_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
