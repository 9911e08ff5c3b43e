#include <stdio.h>

#include "engine/stats.h"
#include "unit.h"

static void assert_shows(const struct stats *stats, const char *line)
{
    AUTO_BUF struct buf page = {0};
    stats_write(&page, stats, &(struct gauges){.cluster_domain = "d"});
    assert_contains(buf_text(&page), line);
}

TEST(labels_stay_bounded_however_many_clusters_there_are)
{
    struct stats stats = {0};
    stats_cluster_ranked(&stats, "_other");
    for (int i = 0; i < STATS_CLUSTERS_MAX + 100; i++) {
        char name[32];
        snprintf(name, sizeof name, "cluster-%d", i);
        stats_cluster_ranked(&stats, name);
        stats_score_patch(&stats, name);
    }
    assert_int_equal(map_count(&stats.clusters), STATS_CLUSTERS_MAX);
    assert_shows(&stats, "patches_total{cluster_domain=\"d\",cluster=\"cluster-0\"} 1\n");
    assert_shows(&stats, "patches_total{cluster_domain=\"d\",cluster=\"_other\"} 100\n");
    stats_free(&stats);
}

TEST(a_bind_counts_for_each_cluster_and_its_score_once)
{
    struct stats stats = {0};
    stats_cluster_ranked(&stats, "east");
    const char *const names[] = {"east", "tenant"};
    stats_bind(&stats, (struct clusters){names, 2}, score_of(42));
    stats_bind(&stats, (struct clusters){0}, (struct score){0});
    assert_shows(&stats, "cluster=\"east\",scored=\"true\"} 1\n");
    assert_shows(&stats, "cluster=\"_other\",scored=\"true\"} 1\n");
    assert_shows(&stats, "cluster=\"_none\",scored=\"false\"} 1\n");
    assert_shows(&stats, "bound_score_count{cluster_domain=\"d\"} 1\n");
    stats_free(&stats);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_stay_bounded_however_many_clusters_there_are),
        cmocka_unit_test(a_bind_counts_for_each_cluster_and_its_score_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
