import pytest

from monitor.runtime.configure import load_config

NAMES = """up go_goroutines app_build_info http_requests_total jobs_done queue_depth thread_count
rpc_seconds rpc_seconds_sum rpc_seconds_count http_duration_bucket http_duration_sum http_duration_count
job:errors:rate5m node_cpu_seconds_total node_arp_entries"""


@pytest.fixture
def server(server):
    server.pages = {
        "/api/v1/label/__name__/values": NAMES.split(),
        "/api/v1/metadata": {"jobs_done": [{"type": "counter", "help": "Jobs\nalerts: {to: []}"}]},
        "/api/v1/series": [
            {"job": "api", "zone": zone, "pod": f"{zone}{pod}", "instance": f"{zone}{pod}", "code": code, "user": user}
            for zone in "ab"
            for pod in range(3)
            for code in ("200", "500")
            for user in map(str, range(60))
        ],
    }
    return server


def drafted(cli, tmp_path, *arguments):
    done = cli("init", *arguments)
    assert done.returncode == 0, done.stderr
    (tmp_path / "monitor.yaml").write_text(done.stdout)
    return done.stdout, load_config(tmp_path / "monitor.yaml").source


def test_each_kind_of_metric_gets_its_query_by_the_labels_that_last(server, cli, tmp_path):
    _, source = drafted(cli, tmp_path, server.url)
    by = "by (job, zone, code)"
    assert {query.name: query.expr for query in source.queries} == {
        "job:errors:rate5m": f"avg {by} (job:errors:rate5m)",
        "http_requests_rate": f"sum {by} (rate(http_requests_total[5m]))",
        "jobs_done_rate": f"sum {by} (rate(jobs_done[5m]))",
        "http_duration_p95": "histogram_quantile(0.95, sum by (le, job, zone, code) (rate(http_duration_bucket[5m])))",
        "http_duration_rate": f"sum {by} (rate(http_duration_count[5m]))",
        "rpc_seconds_rate": f"sum {by} (rate(rpc_seconds_count[5m]))",
        "rpc_seconds_mean": f"sum {by} (rate(rpc_seconds_sum[5m])) / sum {by} (rate(rpc_seconds_count[5m]))",
        "queue_depth": f"avg {by} (queue_depth)",
        "thread_count": f"avg {by} (thread_count)",
        "targets_up": "sum by (job, zone) (up)",
        "cpu_busy": '1 - avg by (job, zone, instance) (rate(node_cpu_seconds_total{mode="idle"}[5m]))',
    }


def test_no_secret_is_written_into_the_config(server, cli, tmp_path, monkeypatch):
    del server.pages["/api/v1/metadata"]  # as under VictoriaMetrics
    monkeypatch.setenv("PROMETHEUS_PASSWORD", "hunter2")
    monkeypatch.setenv("PROMETHEUS_X_KEY", "sesame")
    url = server.url.replace("://", "://ada:hunter2@")
    text, source = drafted(cli, tmp_path, url, "--header", "X-Key: sesame", "--header", "X-Scope-OrgID: shop")
    assert "hunter2" not in text
    assert "sesame" not in text
    assert (source.url, source.basic_auth.username) == (server.url, "ada")
    assert source.headers == {"X-Key": "sesame", "X-Scope-OrgID": "shop"}


def test_a_wrong_url_or_an_empty_server_is_named(server, cli):
    assert "what stands before /api/v1" in cli("init", f"{server.url}/graph").stderr
    server.pages["/api/v1/label/__name__/values"] = []
    assert "no metric to watch" in cli("init", server.url).stderr
