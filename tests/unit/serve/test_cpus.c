#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/mem.h"
#include "serve/cpus.h"
#include "unit.h"

static char root[] = "/tmp/cgroup-XXXXXX";

static void put(const char *folder, const char *name, const char *text)
{
    AUTO_FREE char *parent = mem_format("%s%s", root, folder);
    AUTO_FREE char *path = mem_format("%s/%s", parent, name);
    struct error error;
    mkdir(parent, 0700);
    require(file_write(path, slice_of(text), &error));
}

static int make_cgroups(void **state)
{
    (void)state;
    require(mkdtemp(root) != NULL);
    put("/pods", "cpu.max", "250000 100000\n");
    put("/pods/free", "cpu.max", "max 100000\n");
    put("/pods/small", "cpu.max", "10000 100000\n");
    put("/broken", "cpu.max", "100000 0\n");
    put("/cpu", "cpu.cfs_quota_us", "-1\n");
    put("/cpu", "cpu.cfs_period_us", "100000\n");
    put("/cpu/pod", "cpu.cfs_quota_us", "200000\n");
    put("/cpu/pod", "cpu.cfs_period_us", "100000\n");
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static int remove_cgroups(void **state)
{
    (void)state;
    return nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(the_tightest_quota_on_the_way_counts_rounded_up)
{
    assert_int_equal(cpus_by_quota(root, SLICE("0::/pods/free\n")), 3);
    assert_int_equal(cpus_by_quota(root, SLICE("0::/pods/small\n")), 1);
}

TEST(a_container_may_see_its_own_cgroup_as_the_root)
{
    AUTO_FREE char *own = mem_format("%s/pods", root);
    assert_int_equal(cpus_by_quota(own, SLICE("0::/\n")), 3);
    assert_int_equal(cpus_by_quota(own, SLICE("0::/the/path/on/the/host\n")), 3);
}

TEST(version_1_is_read_too)
{
    assert_int_equal(cpus_by_quota(root, SLICE("5:cpuset:/x\n4:cpu,cpuacct:/pod\n")), 2);
    assert_int_equal(cpus_by_quota(root, SLICE("5:cpuset:/pod\n4:cpu:/\n")), SIZE_MAX);
}

TEST(what_cannot_be_read_is_no_quota)
{
    assert_int_equal(cpus_by_quota(root, SLICE("0::/broken\n")), SIZE_MAX);
    assert_int_equal(cpus_by_quota(root, SLICE("")), SIZE_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_on_the_way_counts_rounded_up),
        cmocka_unit_test(a_container_may_see_its_own_cgroup_as_the_root),
        cmocka_unit_test(version_1_is_read_too),
        cmocka_unit_test(what_cannot_be_read_is_no_quota),
    };
    return cmocka_run_group_tests(tests, make_cgroups, remove_cgroups);
}
