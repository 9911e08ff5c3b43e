#include "serve/cpus.h"

#include "base/file.h"
#include "base/mem.h"

static bool read_file(struct slice folder, const char *name, struct buf *text)
{
    AUTO_FREE char *path = mem_format("%.*s/%s", SLICE_ARGS(folder), name);
    struct error ignored;
    return file_read_text(path, KIB, text, &ignored);
}

/* No quota is "max" in version 2 and "-1" in version 1. */
static size_t whole_cpus(struct slice quota_text, struct slice period_text)
{
    uint64_t quota = 0;
    uint64_t period = 0;
    if (!slice_to_uint(slice_trim(quota_text), UINT32_MAX, &quota) ||
        !slice_to_uint(slice_trim(period_text), UINT32_MAX, &period) || quota == 0 || period == 0) {
        return SIZE_MAX;
    }
    return (size_t)((quota + period - 1) / period);
}

static size_t quota_in(struct slice folder)
{
    AUTO_BUF struct buf both = {0};
    AUTO_BUF struct buf quota = {0};
    AUTO_BUF struct buf period = {0};
    if (read_file(folder, "cpu.max", &both)) {
        struct slice rest = buf_slice(&both);
        struct slice first = slice_split(&rest, ' ');
        return whole_cpus(first, rest);
    }
    if (read_file(folder, "cpu.cfs_quota_us", &quota) &&
        read_file(folder, "cpu.cfs_period_us", &period)) {
        return whole_cpus(buf_slice(&quota), buf_slice(&period));
    }
    return SIZE_MAX;
}

static size_t lowest_quota_on_path(const char *root, const char *hierarchy, struct slice path)
{
    AUTO_BUF struct buf folder = {0};
    buf_printf(&folder, "%s%s", root, hierarchy);
    size_t tightest = quota_in(buf_slice(&folder));
    while (path.len > 0) {
        struct slice name = slice_split(&path, '/');
        if (name.len > 0) {
            buf_printf(&folder, "/%.*s", SLICE_ARGS(name));
            size_t quota = quota_in(buf_slice(&folder));
            tightest = MIN(tightest, quota);
        }
    }
    return tightest;
}

static bool lists_cpu(struct slice controllers)
{
    while (controllers.len > 0) {
        if (slice_is(slice_split(&controllers, ','), "cpu")) {
            return true;
        }
    }
    return false;
}

size_t cpus_by_quota(const char *root, struct slice membership)
{
    size_t tightest = SIZE_MAX;
    while (membership.len > 0) {
        struct slice line = slice_split(&membership, '\n'); /* "number:controllers:path" */
        slice_split(&line, ':');
        struct slice controllers = slice_split(&line, ':');
        if (controllers.len == 0 || lists_cpu(controllers)) {
            size_t quota = lowest_quota_on_path(root, controllers.len == 0 ? "" : "/cpu", line);
            tightest = MIN(tightest, quota);
        }
    }
    return tightest;
}
