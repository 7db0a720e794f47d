"""The shipped alert rules, run by Debian's Prometheus on loopback and by promtool."""
import json
import re
import subprocess
import urllib.parse
import urllib.request

from .made_up import free_port, samples
from .paths import ROOT
from .process import PATIENCE
from .servers import prometheus_bin

ALERTS = ROOT / "packaging/prometheus-alerts.yml"
SITE_METRIC = "hangsnoop_finding_site_since_timestamp_seconds"
KINDS = re.findall(r'^\tX\(\w+, +"(.*?)"', (ROOT / "user/model/finding_kinds.h").read_text(), re.M)
LABEL = re.compile(r'(\w+)="((?:\\.|[^"])*)"')
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(port, path="/metrics", data=None):
    with DIRECT.open(f"http://127.0.0.1:{port}{path}", data, PATIENCE) as response:
        return response.read().decode()


def site_labels(exposition):
    """The labels of each series that alerts are made from, without the empty ones."""
    return [{name: re.sub(r"\\(.)", r"\1", value) for name, value in LABEL.findall(series) if value}
            for series in samples(exposition) if series.startswith(SITE_METRIC)]


class Prometheus:
    """Scrapes one port."""

    def __init__(self, start, folder, port):
        (folder / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [{"job_name": "hangsnoop",
                                "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}))
        self._port = free_port()
        start([prometheus_bin() / "prometheus", f"--config.file={folder}/prometheus.yml",
               f"--storage.tsdb.path={folder}/data", f"--web.listen-address=127.0.0.1:{self._port}"]
              ).wait_for_text("Server is ready")

    def query(self, expression):
        """Takes a dashboard's query too."""
        expression = expression.replace("$instance", ".*").replace("$__rate_interval", "1m")
        answer = json.loads(get(self._port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression})))
        return [float(series["value"][1]) for series in answer["data"]["result"]]

    def alerts(self):
        """Those about findings, pending or firing."""
        alerts = json.loads(get(self._port, "/api/v1/alerts"))["data"]["alerts"]
        return [alert for alert in alerts if "kind" in alert["labels"]]


def assert_firing(folder, scrapes, expected):
    """`scrapes` has the metrics of each minute, or "" while the watcher is down. `expected` maps a minute to
    the (alertname, severity, kind) of each alert about a finding that fires then."""
    minutes = [samples(text) for text in scrapes]

    def values(series):
        return " ".join(str(now[series]) if series in now else "stale" if series in before else "_"
                        for before, now in zip([{}, *minutes], minutes))

    def scraped(series):
        name, _, labels = series.partition("{")
        return f'{name}{{job="hangsnoop",instance="db7",{labels or "}"}'

    def sample(alert):
        return {"labels": '{alertname="%s",severity="%s",kind="%s"}' % alert, "value": 1}

    (folder / "rules_test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [{
        "interval": "1m",
        "input_series": [{"series": scraped(series), "values": values(series)}
                         for series in set().union(*minutes)],
        "promql_expr_test": [
            {"eval_time": f"{minute}m", "exp_samples": list(map(sample, alerts)),
             "expr": 'count by (alertname, severity, kind) (ALERTS{alertstate="firing", kind!=""})'}
            for minute, alerts in expected.items()]}]}))
    result = subprocess.run([prometheus_bin() / "promtool", "test", "rules", folder / "rules_test.yml"],
                            capture_output=True, text=True)
    assert result.returncode == 0 and "SUCCESS" in result.stdout, result.stdout + result.stderr
