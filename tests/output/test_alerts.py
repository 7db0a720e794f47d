"""What an alert says, and when it fires, on metrics that a real reporter wrote."""
import json
import re

import pytest

from support import ROOT
from support.alerting import KINDS, Prometheus, assert_firing, site_labels
from support.made_up import (HOSTILE, HOSTILE_SHOWN, LAST_RUN, POD, free_port, hang, job_cycle, link, node,
                             process)

PROVEN, SUSPECTED, ABANDONED = "HangsnoopProvenHang", "HangsnoopSuspectedHang", "HangsnoopUnitAbandoned"
SERVICE, STRAY = process(unit="db.service"), process(unit="session-4.scope")


@pytest.fixture
def scrape(reporter, tmp_path):
    """scrape(*findings) is the metrics after one more scan. With restart=True, a new watcher makes it."""
    watchers = []

    def scan(*findings, restart=False):
        if restart:
            watchers.pop().finish()
        if not watchers:
            watchers.append(reporter(metrics_file=tmp_path / "metrics", state_dir=tmp_path / "state"))
        watchers[0].verdict(*findings, absence="recovered")
        return (tmp_path / "metrics").read_text()

    return scan


def test_alerts_take_the_severity_of_their_findings(scrape, tmp_path):
    metrics = scrape(hang(SERVICE), hang(STRAY, number=2, kind="dead-owner"),
                     hang(SERVICE, number=3, kind="kernel-stall", certainty="suspected"),
                     hang(SERVICE, number=4, kind="peer-stalled", certainty="suspected"),
                     hang(SERVICE, number=5, kind="unit-abandoned", certainty="suspected"),
                     hang(SERVICE, number=6, kind="job-dropped", certainty="risk"))
    at_once = [(PROVEN, "critical", "lock-cycle"), (PROVEN, "warning", "dead-owner"),
               (ABANDONED, "critical", "unit-abandoned")]
    later = [(SUSPECTED, "critical", "kernel-stall"), (SUSPECTED, "warning", "peer-stalled")]
    assert_firing(tmp_path, [metrics] * 17, {0: at_once, 14: at_once, 16: at_once + later})


def test_an_older_watcher_alerts_as_it_did(scrape, tmp_path):
    metrics = scrape(hang(STRAY), hang(SERVICE, number=2, kind="kernel-stall", certainty="suspected"))
    released = re.sub(r".*_site_.*\n", "", metrics)
    assert_firing(tmp_path, [released] * 17, {
        16: [(PROVEN, "critical", "lock-cycle"), (SUSPECTED, "warning", "kernel-stall")]})


def test_while_the_watcher_is_down_only_its_last_alerts_go_on(scrape, tmp_path):
    scrapes = [scrape(hang(STRAY), hang(STRAY, number=2)), scrape(hang(STRAY, process(8, unit="db.service")))]
    risen = [(PROVEN, "critical", "lock-cycle")]
    assert_firing(tmp_path, scrapes + [""] * 18, {1: risen, 2: risen, 15: risen, 18: []})


def test_labels_stay_while_a_finding_is_open(scrape):
    def stall(waiter, **fields):
        return hang(waiter, kind="kernel-stall", certainty="suspected", **fields)

    first = site_labels(scrape(stall(SERVICE)))
    other = stall(process(9, unit="web.service", exe="/bin/ls", **POD), site="f" * 16)
    assert first[0]["program"] == "server"
    assert site_labels(scrape(other)) == site_labels(scrape(other, restart=True)) == first
    scrape()
    assert site_labels(scrape(other))[0]["program"] == "ls"


def test_labels_are_the_same_for_each_occurrence(scrape):
    twin = hang(process(99, unit="db.service"), id="9" * 16, summary="pid 99 hangs")
    assert len(site_labels(scrape(hang(SERVICE), twin))) == 1


def test_a_flood_of_strays_makes_few_series_and_hides_no_service(scrape):
    flood = [hang(process(exe=f"/tmp/try{number}"), number=number) for number in range(300)]
    last = hang(STRAY, number=300, kind="dead-owner")
    metrics = scrape(*flood, last, hang(SERVICE, number=301, kind="self-deadlock"))
    series = site_labels(metrics)
    assert [(labels["kind"], labels["severity"]) for labels in series if "site" not in labels] == [
        ("lock-cycle", "warning"), ("dead-owner", "warning")]
    assert len(series) == 103 and series[-1]["workload"] == "db.service"


WAITER, BACKUP = process(unit="db.service"), process(8, exe="/usr/bin/backup")
LOCK = node("file-lock", "/run/a.lock")
MOUNT, DEVICE = node("mount", "/mnt/data"), node("device", "/dev/nbd0")


@pytest.mark.parametrize("finding, labels", [
    (hang(WAITER, kind="stopped-holder", chain=[link(WAITER, LOCK, "waits"), link(LOCK, BACKUP, "is held")]),
     {"program": "backup"}),
    (hang(WAITER, kind="kernel-stall", chain=[link(WAITER, MOUNT, "waits"), link(MOUNT, DEVICE, "is on")]),
     {"program": "server", "cause": "/dev/nbd0"}),
    (hang(process(exe="/usr/bin/python3.11", command="python3 -u /srv/app.py --key x.py")),
     {"program": "python3.11", "script": "app.py"}),
    (hang(process(exe="/bin/dash", command="sh -c secret")), {"program": "dash"}),
    (hang(process(command="server secret.py")), {"program": "server"}),
    (job_cycle(kind="restart-loop", chain=[], **LAST_RUN), {}),
    (hang(process(exe="/" + "\xc3\xa9" * 4000)), {"program": "\u00e9" * 126 + "..."}),
])
def test_labels_name_the_cause_and_nothing_private(scrape, finding, labels):
    metrics = scrape(finding)
    found, = site_labels(metrics)
    assert {name: found[name] for name in ("program", "script", "cause") if name in found} == labels
    assert "secret" not in metrics and LAST_RUN["exit"] not in metrics


def test_each_kind_has_its_alert_and_a_name_stays_text(reporter, start, tmp_path, wait_until):
    port, name = free_port(), HOSTILE.replace("/", "") + "{{ 6 | printf `%d7` }}"
    watch = reporter(metrics_listen=f"127.0.0.1:{port}")
    watch.verdict(*(hang(SERVICE, number=number, kind=kind, certainty="suspected")
                    for number, kind in enumerate(KINDS)),
                  hang(process(exe=name, unit="cri-5e.scope", **POD), number=99, site="5" * 16))
    prometheus = Prometheus(start, tmp_path, port)
    wait_until(lambda: len(prometheus.alerts()) == len(KINDS) + 1)
    suspected = {alert["labels"]["kind"]: alert["annotations"] for alert in prometheus.alerts()
                 if alert["labels"]["certainty"] == "suspected"}
    runbook = (ROOT / "docs/runbook.md").read_text()
    for kind in KINDS:
        summary = suspected[kind]["summary"]
        assert re.fullmatch(r"\S+ \(suspected\): \S.+", summary) and summary.count("db.service") == 1
        # A kind without words of its own is only named.
        assert kind not in summary
        assert suspected[kind]["runbook"] == f"runbook.md#{kind}" and f'<a id="{kind}">' in runbook

    proven, = [alert for alert in prometheus.alerts() if alert["labels"]["certainty"] == "proven"]
    shown = HOSTILE_SHOWN.replace("/", "") + "{{ 6 | printf `%d7` }}"
    assert proven["labels"] == {
        "alertname": PROVEN, "severity": "critical", "job": "hangsnoop", "instance": f"127.0.0.1:{port}",
        "kind": "lock-cycle", "certainty": "proven", "fingerprint": "0000000000abc063", "site": "5" * 16,
        "unit": "cri-5e.scope", "workload": "pod shop/web-0", "program": shown, "container_name": "web",
        "pod_name": "web-0", "pod_namespace": "shop"}
    assert proven["annotations"]["summary"] == \
        f"127.0.0.1:{port}: {shown} is in a deadlock; it affects pod shop/web-0"
    assert proven["annotations"]["description"].splitlines()[:5] == [
        "Kind: lock-cycle, proven", f"Program: {shown}", "Unit: cri-5e.scope", "Container: web",
        "Pod: shop/web-0"]


def test_each_kind_has_its_panel():
    panels = json.loads((ROOT / "packaging/grafana-dashboard.json").read_text())["panels"]
    assert {panel["title"] for panel in panels if f'kind="{panel["title"]}"' in panel["targets"][0]["expr"]} \
        == set(KINDS)
    cells = [(x, y) for at in (panel["gridPos"] for panel in panels)
             for x in range(at["x"], at["x"] + at["w"]) for y in range(at["y"], at["y"] + at["h"])]
    assert len(set(cells)) == len(cells) and len({panel["id"] for panel in panels}) == len(panels)
