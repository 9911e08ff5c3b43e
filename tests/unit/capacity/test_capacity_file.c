/* The capacity file's resources, labels, limits and `prometheus` sections. */
#include "unit.h"

#include <math.h>

#include "capacity/capacity_file.h"

static struct capacity_file parse(const char *text, struct arena *arena)
{
    struct capacity_file file = {0};
    struct error error = {0};
    if (!capacity_parse(slice_of(text), arena, &file, &error)) {
        fail_msg("%s", error.message);
    }
    return file;
}

static const struct capacity_entry *entry(const struct capacity_file *file, const char *name)
{
    const struct capacity_entry *found = capacity_file_find(file, name);
    require(found != NULL);
    return found;
}

static struct capacity_resource resource(const struct capacity_entry *entry, const char *name)
{
    const struct capacity_resource *found = capacity_find_resource(&entry->cluster, name);
    require(found != NULL);
    return *found;
}

static const char *query(const struct capacity_entry *entry, const char *name, enum query_kind kind)
{
    const struct resource_queries *queries = prometheus_queries_for(entry->prometheus, name);
    require(queries != NULL);
    return queries->texts[kind];
}

TEST(a_cluster_has_any_resources_with_labels_and_limits)
{
    AUTO_ARENA struct arena arena = {0};
    struct capacity_file file = parse("clusters:\n"
                                      "- name: a\n"
                                      "  labels: {zone: 007, example.com/gpu: true}\n"
                                      "  cpu: {capacity: 10, used: 1}\n"
                                      "  resources: {nvidia.com/gpu: {capacity: 8, used: 6}}\n"
                                      "  limits: {nvidia.com/gpu: 90}\n"
                                      "---\n"
                                      "limits: {cpu: 75, nvidia.com/gpu: 50}\n",
                                      &arena);
    const struct capacity_entry *a = entry(&file, "a");
    assert_true(capacity_load(&a->cluster) == 0.75);
    assert_true(resource(a, "cpu").limit == 75 && resource(a, "nvidia.com/gpu").limit == 90);
    assert_string_equal(capacity_find_label(&a->cluster, "zone"), "007");
    assert_string_equal(capacity_find_label(&a->cluster, "example.com/gpu"), "true");
}

TEST(a_clusters_own_section_inherits_queries_but_not_the_hubs_credentials)
{
    AUTO_ARENA struct arena arena = {0};
    struct capacity_file file =
        parse("prometheus: {url: 'http://hub', tokenFile: t, caFile: ca, preset: acm, maxAge: 1h,\n"
              "             queries: {vms: {used: v}, cpu: {used: mine}}}\n"
              "clusters:\n"
              "- {name: east, resources: {vms: {capacity: 450}}}\n"
              "- {name: west, prometheus: {url: 'http://west', preset: openshift}}\n",
              &arena);
    const struct capacity_entry *east = entry(&file, "east");
    assert_ptr_equal(east->prometheus, file.unlisted.prometheus);
    assert_true(east->prometheus->interval == 30 * SECOND);
    assert_true(resource(east, "vms").capacity == 450 && isnan(resource(east, "cpu").capacity));
    assert_string_equal(query(east, "cpu", QUERY_USED), "mine");
    assert_int_equal(east->prometheus->facts[FACT_CPU_USE].count, 0);
    assert_int_equal(east->prometheus->facts[FACT_MEMORY_USE].count, 2);
    assert_true(prometheus_facts_cover(east->prometheus, "cpu"));

    const struct capacity_entry *west = entry(&file, "west");
    assert_null(west->prometheus->access.files[ACCESS_TOKEN]);
    assert_null(west->prometheus->access.files[ACCESS_CA]);
    assert_true(west->prometheus->max_age == HOUR);
    assert_string_equal(query(west, "vms", QUERY_USED), "v");
    assert_null(query(west, "cpu", QUERY_USED));
    assert_contains(west->prometheus->facts[FACT_REQUESTED].items[0].text,
                    "kube_pod_resource_request");
}

TEST(a_section_with_no_url_gives_every_default)
{
    AUTO_ARENA struct arena arena = {0};
    struct capacity_file file = parse("prometheus: {caFile: ca, preset: kube-prometheus}\n"
                                      "clusters: [{name: a, prometheus: {url: 'http://a'}}]\n",
                                      &arena);
    assert_null(file.unlisted.prometheus);
    assert_string_equal(entry(&file, "a")->prometheus->access.files[ACCESS_CA], "ca");
}

#define HUB "prometheus: {url: 'http://hub', preset: acm"

TEST(a_bad_section_is_refused_with_its_line)
{
    static const char *const cases[][2] = {
        {"prometheus: http://hub", "line 1: prometheus: expected a mapping"},
        {"prometheus: {preset: acm}", "\"url\" is missing"},
        {"prometheus: {url: 'http://hub'}", "line 1: prometheus: needs a preset"},
        {"prometheus:\n  url: x\n  preset: ocp", "line 3: preset: \"ocp\" is not a preset"},
        {HUB ", tokenfile: t}", "did you mean \"tokenFile\"?"},
        {HUB ", interval: 0}", "at least 100ms"},
        {HUB ", interval: 20m}", "maxAge (15m) must be longer than the interval (20m)"},
        {HUB ", clusterLabel: 'a) or b'}", "clusterLabel: must be a label's name"},
        {HUB ", queries: {vms: {}}}", "vms: needs a query"},
        {HUB ", queries: {vms: sum(x)}}", "vms: expected a mapping"},
        {HUB ", queries: {'my vms': {used: x}}}", "a resource's name is"},
        {HUB "}\n---\n" HUB "}", "line 3: prometheus: an earlier document has it too"},
        {HUB "}\nlimits: {cpus: 75}", "line 2: limits: there is no resource named \"cpus\""},
        {HUB "}\nlimits: {cpu: 0.75}", "did you mean 75?"},
        {HUB "}\nlimits: {cpu: -1}", "must be from 0 to 1000"},
        {HUB "}\nclusters: [{name: a, limits: {gpu: 5}}]", "no resource named \"gpu\""},
        {HUB "}\nclusters: [{name: a, resources: {vms: {capacity: 4}}}]", "\"used\" is missing"},
        {HUB "}\nclusters: [{name: a, cpu: {}, resources: {cpu: {}}}]", "cpu is given both"},
        {HUB "}\nclusters: [{name: a, labels: {a: [b]}}]", "expected one value"},
        {HUB "}\nclusters: [{name: a, prometheus: {preset: acm}}]", "line 2: \"url\" is missing"},
        {HUB ", basicAuth: {username: a}}", "basicAuth: needs a passwordFile"},
        {HUB ", basicAuth: {username: 'a:b', passwordFile: p}}", "a username with no :"},
        {HUB ", basicAuth: {username: a, password: p}}", "\"password\""},
        {HUB ", basicAuth: {username: a, passwordFile: p}, tokenFile: t}", "not both"},
        {HUB ", certFile: c}", "certFile and keyFile go together"},
        {HUB ", headers: {authorization: Basic x}}", "use tokenFile or basicAuth"},
        {HUB ", headers: {'a b': c}}", "headers: a name is letters"},
        {HUB ", headers: {a: \"b\\nHost: c\"}}", "a value is one line"},
        {HUB ", headers: {a: }}", "each needs a name and a value"},
        {HUB ", headers: [a]}", "headers: expected a mapping"},
        {HUB ", params: {query: up}}", "sets \"query\" itself"},
        {HUB ", ignoreClusters: a}", "ignoreClusters: expected a list"},
        {HUB ", ignoreClusters: [a]}\nclusters: [{name: a}]", "is in ignoreClusters too"},
        {HUB ", nodes: {taint: {}}}", "did you mean \"taints\"?"},
        {HUB ", nodes: {ready: {up: }}}", "up: needs a query"},
        {"prometheus: {url: 'http://hub', preset: acm, nodes: {allocatable: {}}}",
         "needs a preset"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct error error;
        struct capacity_file file;
        assert_false(capacity_parse(slice_of(cases[i][0]), &arena, &file, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(a_cluster_has_at_most_16_resources_written_and_queried_together)
{
    for (int written = 14; written <= 15; written++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUF struct buf text = {0};
        buf_add_text(&text, HUB "}\nclusters:\n- name: a\n  resources:\n");
        for (int i = 0; i < written; i++) {
            buf_printf(&text, "    r%d: {capacity: 1, used: 0}\n", i);
        }
        struct error error;
        struct capacity_file file;
        assert_int_equal(capacity_parse(buf_slice(&text), &arena, &file, &error), written == 14);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cluster_has_any_resources_with_labels_and_limits),
        cmocka_unit_test(a_clusters_own_section_inherits_queries_but_not_the_hubs_credentials),
        cmocka_unit_test(a_section_with_no_url_gives_every_default),
        cmocka_unit_test(a_bad_section_is_refused_with_its_line),
        cmocka_unit_test(a_cluster_has_at_most_16_resources_written_and_queried_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
