"""Severity follows impact, as docs/metrics.md states it."""
import pytest

from support import ROOT
from support.alerting import KINDS, site_labels
from support.made_up import POD, hang, job_cycle, node, process

SESSION = "session-4.scope"
# These hold something up even when they are only suspected.
OBSERVED = {"stopped-holder", "leaked-descriptor", "unanswered-prompt", "kernel-stall", "job-cycle",
            "job-stalled", "job-dropped", "unit-abandoned", "restart-loop"}
NOTHING_WAITS = {"fork-unlock-unpaired", "malloc-init-race"}


@pytest.fixture
def impact(check, tmp_path):
    """impact(finding) is its severity and workload, which the record and the metrics must agree on."""
    def judge(finding):
        record, = check(finding, metrics_file=tmp_path / "metrics").findings
        labels, = site_labels((tmp_path / "metrics").read_text())
        assert labels["severity"] == record["severity"]
        return record["severity"], labels.get("workload")

    return judge


@pytest.mark.parametrize("where, workload", [
    ({"unit": "db.service"}, "db.service"),
    ({"unit": "data.mount"}, "data.mount"),
    ({"unit": "run-reports.service"}, "run-reports.service"),
    ({"unit": "ssh-tunnel.service"}, "ssh-tunnel.service"),
    ({"unit": "ssh.service", "exe": "/usr/sbin/sshd"}, "ssh.service"),
    ({"unit": "init.scope", "pid": 1}, "systemd"),
    ({"unit": "cri-containerd-5e.scope", **POD}, "pod shop/web-0"),
    ({"unit": "docker-5e.scope", "container_id": "5e" * 32}, "container 5e5e5e5e5e5e"),
    ({}, None),
    *(({"unit": unit}, None) for unit in (
        SESSION, "init.scope", "vte-spawn-1f.scope", "run-u12.service", "run-r0f3a9c.service",
        "run-p812-i1112.service", "user@1000.service", "ssh.service", "sshd@3-10.0.0.1:22.service",
        "cron.service", "getty@tty1.service")),
])
def test_a_proven_hang_is_critical_only_in_a_workload(impact, where, workload):
    assert impact(hang(process(**where))) == ("critical" if workload else "warning", workload)


@pytest.mark.parametrize("victim, workload", [
    (process(8, unit="db.service"), "db.service"),
    (process(8, **POD), "pod shop/web-0"),
    (node("job", "start job 5", unit="ssh.service"), "ssh.service"),
    (node("job", "stop job 5", unit=SESSION), None),
    (process(8, unit="cron.service", exe="/usr/sbin/cron"), None),
])
def test_a_stray_process_is_critical_if_its_victim_is_a_workload(impact, victim, workload):
    assert impact(hang(process(unit=SESSION), victim)) == ("critical" if workload else "warning", workload)


def test_a_victim_that_the_chain_leaves_out_counts(impact):
    assert impact(hang(process(unit=SESSION), units=["db.service", SESSION])) == ("critical", "db.service")


@pytest.mark.parametrize("certainty, unit, critical", [
    ("proven", "db.service", set(KINDS) - NOTHING_WAITS), ("suspected", "db.service", OBSERVED),
    ("risk", "db.service", set()), ("proven", SESSION, set()), ("suspected", SESSION, set())])
def test_each_kind_at_each_certainty(check, certainty, unit, critical):
    result = check(*(hang(process(unit=unit), number=number, kind=kind, certainty=certainty)
                     for number, kind in enumerate(KINDS)))
    otherwise = "info" if certainty == "risk" else "warning"
    assert {finding["kind"]: finding["severity"] for finding in result.findings} == {
        kind: "critical" if kind in critical else otherwise for kind in KINDS}


def test_a_suspicion_that_holds_up_a_job_is_critical(impact):
    job = node("job", "start job 5", unit="db.service")
    assert impact(hang(process(unit="db.service"), job, certainty="suspected"))[0] == "critical"


def test_a_leaked_fork_lock_is_a_warning_until_a_thread_waits_for_it(hangsnoop):
    def severity(name):
        finding, = hangsnoop("report", "--json", ROOT / f"tests/replay/764f8f8/{name}.json").findings
        return finding["severity"]

    assert severity("force-init-race-no-victim-2.17") == "warning"
    assert severity("force-init-race-victim-2.17") == "critical"


def test_severity_rises_and_never_falls_even_over_a_restart(reporter, tmp_path):
    stray = process(unit=SESSION)
    first = reporter(state_dir=tmp_path)
    for victims in ([], [process(8, unit="db.service")], []):
        first.verdict(hang(stray, *victims))
    assert [finding["severity"] for finding in first.finish().findings] == ["warning", "critical"]
    # This rewrites the state file while the victim is gone.
    for more in ([job_cycle(9)], []):
        again = reporter(state_dir=tmp_path)
        again.verdict(hang(stray), *more)
        assert again.finish().select("finding", kind="lock-cycle")[0]["severity"] == "critical"


def test_a_resolved_record_has_the_severity(reporter):
    watch = reporter()
    watch.verdict(hang(process(unit="db.service")))
    watch.verdict(absence="recovered")
    assert [record["severity"] for record in watch.finish().select("resolved")] == ["critical"]
