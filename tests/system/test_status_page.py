"""The status page, as a real browser shows it."""

import json
import os
import re
import time

import pytest

from harness import ROOT, SAMPLE_SCORES, replace_file, wait_equal, wait_for, web
from harness.proxy import ADMIN_KEY
from harness.rpc import candidates

SCRIPT = "<script>alert(1)</script>"
PAGE_BYTES_MAX = 700 * 1024

# For each element that has text: the WCAG contrast of its colour with what is behind it.
CONTRASTS = """(() => {
  const channels = color => color.match(/[\\d.]+/g).map(Number);
  const light = color => channels(color).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = element => {
    const color = getComputedStyle(element).backgroundColor;
    return channels(color)[3] === 0 ? behind(element.parentElement) : color;
  };
  return [...document.body.querySelectorAll('*')].filter(e => e.textContent.trim())
    .map(e => light(getComputedStyle(e).color) / light(behind(e)));
})()"""


def show(browser, proxy, **view):
    """Opens the page and cancels its refresh, so that it holds still."""
    url = f"http://{proxy.admin_address}/"
    browser.open(url, **view)
    browser.evaluate("window.stop()")
    return url


def cluster(name, used, **more):
    cpu, memory = {"capacity": 200, "used": used}, {"capacity": "64Gi", "used": "8Gi"}
    return {"name": name, "cpu": cpu, "memory": memory} | more


def capacity_file(folder, clusters, **more):
    return replace_file(folder / "capacity.yaml", json.dumps({"clusters": clusters} | more))


def test_it_opens_with_each_clusters_score_load_and_exclusion(browser, start_proxy, tmp_path):
    clusters = [
        cluster("full", 160),
        cluster("roomy", 40, labels={"gpu": "true"}),
        cluster("closed", 100, maintenance=True, reason="new disks"),
        cluster("drained", 100),
    ]
    path = capacity_file(tmp_path, clusters, limits={"cpu": 75})
    written = time.time() - 3.5 * 86400
    os.utime(path, (written, written))
    proxy = start_proxy(capacity_file=path)
    drain = {"reason": "upgrade", "duration": "2h"}
    assert proxy.http("PUT", "/api/v1/drains/drained", drain, key=ADMIN_KEY).status == 200
    assert proxy.http("POST", "/api/v1/placements", {"resources": {"cpu": "20"}}).status == 200

    show(browser, proxy)
    assert browser.texts("main h2")[0] == "Clusters 1 of 4 can take work"
    assert browser.texts("#fleet h3") == ["roomy", "full", "closed", "drained"]
    assert browser.texts(".points") == ["100", "40", "–", "–"]
    assert browser.texts(".label") == ["gpu=true"]
    assert browser.texts(".resource small")[:2] == ["40 of 200, +10%\xa0reserved", "8 of 64 GiB"]
    spans = browser.evaluate(
        "[...document.querySelector('.meter').children].flatMap(part => "
        "[part.offsetLeft, part.offsetWidth].map(size => 100 * size / part.parentNode.offsetWidth))"
    )
    assert spans[:5] == pytest.approx([0, 20, 20, 10, 75], abs=1)  # used, reserved, limit
    assert browser.texts("li:has(.over) h3") == ["full"]
    assert browser.texts("li:has(.refusal) h3") == ["full"]
    closed, drained = browser.texts(".why")
    assert closed == "excluded in maintenance: new disks"
    assert re.fullmatch(r"drained by operator \w+ ago, ends in \w+: upgrade", drained)
    assert browser.texts(".observed.warn") == ["figures 3 days old"] * 4
    # The chart ends at the present load, on a scale with 100% at the top.
    ends = browser.evaluate(
        "[...document.querySelectorAll('.trend path')].map(path => "
        "100 - path.getPointAtLength(path.getTotalLength()).y)"
    )
    assert ends == pytest.approx([20, 80, 50, 50])
    assert browser.errors == []

    metrics = proxy.metrics()
    assert metrics.value("scoring_proxy_cluster_score", cluster="full") == 40
    assert metrics.value("scoring_proxy_cluster_load", cluster="full", resource="cpu") == 0.8
    observed = metrics.value("scoring_proxy_cluster_observed_timestamp_seconds", cluster="full")
    assert observed == int(written)
    assert metrics.value("scoring_proxy_clusters", state="excluded") == 2


def test_a_remote_schedulers_clusters_get_scores_once_somebody_looks(proxy):
    proxy.evaluate([*SAMPLE_SCORES, "cluster-nm66z"])

    def rows():
        return re.findall(r"title=score>(.*?)<.*?<bdi>(.*?)<", proxy.admin("/").text)

    wait_equal(rows, [(str(score), name) for name, score in SAMPLE_SCORES.items()])


@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_a_fleet_with_odd_text_is_legible_and_fits_a_phone(browser, start_proxy, tmp_path, dark):
    vms = {"v" * 63: {"capacity": "1E", "used": "999E"}}
    clusters = [
        cluster(SCRIPT, 0, labels={SCRIPT: "w" * 253}, resources=vms),
        cluster("w" * 253, 9, maintenance=True, reason=SCRIPT),
    ]
    proxy = start_proxy(capacity_file=capacity_file(tmp_path, clusters))
    capacity_file(tmp_path, [{SCRIPT: 1}])
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_capacity_file_rejected"), 1)
    for width in (320, 1280):
        show(browser, proxy, width=width, dark=dark)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.texts("#fleet h3")[0] == SCRIPT
    assert SCRIPT in browser.texts(".why")[0] and SCRIPT in browser.texts("#figures")[0]
    assert browser.texts("script") == []
    ratios = browser.evaluate(CONTRASTS)
    assert min(ratios) >= 4.5 if dark else max(ratios) <= 1 / 4.5


def test_a_huge_fleet_has_a_bounded_page_and_gauges(start_proxy, tmp_path):
    clusters = [cluster(f"c{number}", 1) for number in range(3000)]
    clusters.append(cluster("last", 1, maintenance=True))
    proxy = start_proxy(capacity_file=capacity_file(tmp_path, clusters))
    page = proxy.admin("/").text
    assert "more are not shown" in page and "<bdi>last</bdi>" in page
    assert len(page) < PAGE_BYTES_MAX
    assert proxy.metrics().text.count("scoring_proxy_cluster_load{") == 2 * 1000


def test_a_ranking_is_bars_with_its_age_and_exclusions(browser, start_proxy, scheduler, tmp_path):
    overrides = replace_file(tmp_path / "overrides", "drain: [ocpv08]")
    proxy = start_proxy(cache_ttl="1h", overrides_file=overrides)
    show(browser, proxy)
    assert browser.texts("strong") == ["Not asked yet", "–", "0", "1"]

    scheduler.scores["ocpv08"] = 99
    scheduler.excluded["ocpv09"] = "upgrade in progress"
    for _ in range(4):
        proxy.evaluate([*SAMPLE_SCORES, "ocpv08", "ocpv09"])
    url = show(browser, proxy)
    assert browser.texts("strong") == ["Healthy", "75.0%", "1", "1"]
    assert browser.texts(".ranked th") == list(SAMPLE_SCORES)
    assert browser.texts(".score") == [str(score) for score in SAMPLE_SCORES.values()]
    lengths = browser.evaluate(
        "[...document.querySelectorAll('.bar')]"
        ".map(bar => 100 * bar.firstChild.offsetWidth / bar.offsetWidth)"
    )
    assert lengths == pytest.approx(list(SAMPLE_SCORES.values()), abs=1)
    assert dict(zip(browser.texts(".excluded th"), browser.texts(".excluded td"), strict=True)) == {
        "ocpv08": "excluded drained by the operator",
        "ocpv09": "excluded upgrade in progress",
    }
    assert re.fullmatch(r"fresh, (\d+m)?(\d+s)? old", *browser.texts(".age"))
    assert {asked for asked in browser.requests if not asked.startswith("data:")} == {url}
    assert browser.errors == []


def test_it_refreshes_itself_and_shows_an_outage(browser, start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="1ms", stale_while_revalidate=0)
    proxy.evaluate(SAMPLE_SCORES)
    browser.open(f"http://{proxy.admin_address}/")
    scheduler.fail(500)
    wait_equal(lambda: proxy.evaluate(SAMPLE_SCORES).headers["X-Cache"], "STALE")
    browser.wait_for_reload()
    browser.wait_for_reload()  # the first may have begun before the outage
    browser.evaluate("window.stop()")
    assert browser.texts("#scheduler strong") == ["Failing"]
    assert "500" in browser.texts("#failure")[0]
    assert browser.texts(".age")[0].startswith("stale")

    names = (f"cluster-{number}" for number in range(1000))
    wait_for(lambda: proxy.evaluate([next(names)]).status == 503, "the breaker to open")
    show(browser, proxy)
    assert browser.texts("#scheduler strong") == ["Down"]


def test_other_peoples_text_is_shown_as_text(browser, proxy, scheduler):
    odd = '"><img src=x onerror=alert(2)>&amp;'
    scheduler.set_scores({SCRIPT: 50})
    scheduler.excluded[odd] = f"</td></table>{SCRIPT}"
    asked = [{"name": SCRIPT, "handle_name": "<b>é</b>"}, {"name": odd}]
    assert proxy.http("POST", "/api/v1/evaluate/clusters", {"candidates": asked}).status == 200

    show(browser, proxy)
    assert browser.texts("article bdi") == [SCRIPT, "<b>é</b>", odd, scheduler.excluded[odd]]
    assert browser.texts("script, img") == []
    assert browser.errors == []

    # Were escaping ever to fail, the page's policy would still run no script.
    ran = browser.evaluate(
        "document.body.append(Object.assign(document.createElement('script'),"
        " {text: 'document.title = 1'})); document.title"
    )
    assert ran == "scoring-proxy"


@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_it_is_legible_and_fits_a_phone(browser, proxy, scheduler, dark):
    scheduler.set_scores(SAMPLE_SCORES | {"w" * 253: 1e300, "below": -4})
    scheduler.excluded["ocpv09"] = "é" * 1000
    proxy.evaluate([*scheduler.scores, "ocpv09"])
    scheduler.fail(500)
    proxy.evaluate(["ocpv05"])

    for width in (320, 1280):
        show(browser, proxy, width=width, dark=dark)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.texts(".excluded td bdi") == ["é" * 128 + "…"]
    ratios = browser.evaluate(CONTRASTS)
    assert min(ratios) >= 4.5 if dark else max(ratios) <= 1 / 4.5


def test_it_asks_for_the_metrics_password(start_proxy):
    proxy = start_proxy(env={"METRICS_PASSWORD": "open-sesame"})
    assert proxy.admin("/").status == 401
    response = proxy.admin("/", web.basic_auth("metrics", "open-sesame"))
    assert response.status == 200
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none';")


def test_it_stays_small_with_100000_cached_sets(start_proxy):
    capacity = ROOT / "examples/capacity.yaml"
    proxy = start_proxy(upstream=None, capacity_file=capacity, cache_ttl="1h", cache_size="256Mi")
    for batch in range(100):
        sets = [{"candidates": candidates([f"c{batch}-{number}"])} for number in range(1000)]
        proxy.grpc.BatchEvaluate(requests=sets)
    page = proxy.admin("/").text
    assert "Showing 200 of 100000." in page
    assert page.count("<article>") == 200
    assert len(page) < PAGE_BYTES_MAX


def test_it_stays_small_with_the_longest_names_and_reasons(proxy, scheduler):
    names = [f"{number:03}" + '"' * 250 for number in range(50)]
    scheduler.set_scores(dict.fromkeys(names[:25], 1))
    scheduler.excluded = dict.fromkeys(names[25:], '"' * 300)
    for number in range(12):
        asked = [{"name": name, "handle_name": f"{number:03}" + name[3:]} for name in names]
        assert proxy.http("POST", "/api/v1/evaluate/clusters", {"candidates": asked}).status == 200
    response = proxy.admin("/")
    assert "and 5 more ranked" in response.text and "and 5 more excluded" in response.text
    assert re.search(r"Showing \d of 12\.", response.text)
    assert len(response.body) < PAGE_BYTES_MAX
