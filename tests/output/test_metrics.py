"""Metrics, alerts and the dashboard, against Debian's Prometheus on loopback."""
import contextlib
import json
import os
import socket
import subprocess
import time
import urllib.error

import pytest

from support import PATIENCE, ROOT
from support.alerting import KINDS, Prometheus, get
from support.made_up import BLIND, BLURRED, ago, free_port, hostile_finding, job_cycle, lock_leak, samples


@pytest.fixture
def served(reporter):
    port = free_port()
    watch = reporter(metrics_listen=f"127.0.0.1:{port}")
    watch.do("ready")
    return watch, port


def test_no_finding_metric_before_the_first_scan(served):
    watch, port = served
    watch.do("lose", count=4)
    assert [series.split("{")[0] for series in samples(get(port))] == ["hangsnoop_build_info",
                                                                       "hangsnoop_events_lost_total"]
    watch.verdict()
    values = samples(get(port))
    assert [value for series, value in values.items() if series.startswith("hangsnoop_findings{")] == \
        [0] * 3 * len(KINDS)
    assert values["hangsnoop_events_lost_total"] == 4


def test_values(check, tmp_path, prometheus_bin):
    older = job_cycle(7, fingerprint=job_cycle()["fingerprint"], since="2020-01-01T00:00:00.000000Z")
    check(job_cycle(), older, lock_leak(ends=ago(minutes=-1)), hostile_finding(), gaps=[BLIND, BLURRED],
          metrics_file=tmp_path / "metrics")
    text = (tmp_path / "metrics").read_text()
    subprocess.run([prometheus_bin / "promtool", "check", "metrics"], input=text.encode(), check=True)
    values = samples(text)
    assert values['hangsnoop_findings{kind="job-cycle",certainty="proven"}'] == 3
    assert values['hangsnoop_finding_since_timestamp_seconds{fingerprint="0000000000abc001",kind="job-cycle",'
                  'certainty="proven",unit="exporter.service",ends="never",accepted="false"}'] == 1577836800
    assert 'unit="",ends="timeout"' in text
    assert values['hangsnoop_coverage_gaps{reason="libc"}'] == values["hangsnoop_blind_gaps"] == 1
    assert values["hangsnoop_oldest_job_age_seconds"] == 90
    assert values["hangsnoop_last_scan_timestamp_seconds"] == pytest.approx(time.time(), abs=PATIENCE)
    assert (tmp_path / "metrics").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("kind", ["stopped-holder", "leaked-descriptor", "peer-stalled", "unanswered-prompt",
                                  "kernel-stall"])
def test_a_wait_behind_one_process_is_counted_until_it_ends(served, kind):
    watch, port = served
    series = f'hangsnoop_findings{{kind="{kind}",certainty="suspected"}}'
    watch.verdict(job_cycle(kind=kind, certainty="suspected"))
    assert samples(get(port))[series] == 1
    watch.verdict(absence="recovered")
    assert samples(get(port))[series] == 0


def sockets_of(pid):
    targets = []
    for fd in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(f"/proc/{pid}/fd/{fd}"))
    return sum(target.startswith("socket:") for target in targets)


def test_nothing_listens_unless_asked(reporter):
    watch = reporter()
    watch.verdict(job_cycle())
    assert sockets_of(watch.out.pid) == 0


@pytest.mark.parametrize("address", ["9465", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:80x", "db7:9465"])
def test_a_bad_address(reporter, address):
    result = reporter(metrics_listen=address).out.wait()
    assert result.status == 3 and "give an IP address and a port" in result.stderr


def test_an_address_in_use(reporter, served):
    result = reporter(metrics_listen=f"localhost:{served[1]}").out.wait()
    assert result.status == 3 and "Address already in use" in result.stderr


@pytest.mark.parametrize("path, data, status", [("/", None, 404), ("/metrics", b"x", 405)])
def test_other_requests(served, path, data, status):
    with pytest.raises(urllib.error.HTTPError, match=str(status)):
        get(served[1], path, data)


def test_stalled_scrapers_neither_hold_up_nor_crowd_out(served):
    watch, port = served
    with contextlib.ExitStack() as stalled:
        for _ in range(100):
            scraper = socket.create_connection(("127.0.0.1", port), PATIENCE, ("127.0.0.2", 0))
            with contextlib.suppress(ConnectionError):
                stalled.enter_context(scraper).send(b"GET /metrics HTTP/1.1\r\n")
        watch.verdict(job_cycle())
        assert "exporter.service" in get(port)
        assert sockets_of(watch.out.pid) <= 1 + 16 + 2
        assert watch.finish().status == 2


def test_alert_rules(run, prometheus_bin):
    result = run([prometheus_bin / "promtool", "test", "rules", ROOT / "tests/output/alerts_test.yml"])
    assert result.status == 0 and "SUCCESS" in result.stdout, result


def test_dashboard_and_alerts_on_a_real_prometheus(served, start, tmp_path, wait_until):
    watch, port = served
    watch.verdict(job_cycle(), hostile_finding(), lock_leak(certainty="suspected"), gaps=[BLIND])
    query = Prometheus(start, tmp_path, port).query
    firing = 'ALERTS{alertname="HangsnoopProvenHang",alertstate="firing"}'
    wait_until(lambda: query(firing) == [1, 1])
    panels = json.loads((ROOT / "packaging/grafana-dashboard.json").read_text())["panels"]
    shown = {panel["title"]: wait_until(lambda: query(target["expr"]), what=panel["title"])
             for panel in panels for target in panel["targets"]}
    assert max(shown.pop("Open findings")) == pytest.approx(13 * 86400 + 4 * 3600, abs=3 * PATIENCE)
    assert sorted(shown.pop("Findings by kind")) == [1, 2]
    assert len(shown.pop("Causes and impact")) == 3
    assert (shown.pop("Critical"), shown.pop("Warning")) == ([2], [1])
    assert {kind: count for kind in KINDS for count in shown.pop(kind) if count} == {
        "job-cycle": 2, "fork-lock-leak": 1}
    assert shown == {"Proven": [2], "Suspected": [1], "Hosts watched": [1], "Hosts gone silent": [0],
                     "Hosts partly blind": [1], "Causes across the fleet": [1, 1, 1], "Events lost": [0],
                     "Oldest systemd job": [90], "Gaps in coverage": [1], "Versions": [1]}
    watch.verdict(absence="recovered")
    wait_until(lambda: not query(firing))
