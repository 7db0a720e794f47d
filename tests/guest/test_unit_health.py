"""Units that are stuck, down or spinning without any cycle."""
import functools
import re

import pytest

from support import SUITES
from support.stage import (CHECK, EVIDENCE, SHELL, Performance, Scene, assert_explains, daemon, oneshot,
                           script, service, stage, traced)
from support.unit_faults import FAULTS, INTENDED, LIMITED, abandoned, healed_in_vain

pytestmark = pytest.mark.one_suite

# Those that rest on what differs between versions of systemd.
ON_EVERY_VERSION = ("start-limit", "fifo", "remains", "stopped-with-143", "will-restart", "bad-check",
                    "dropped", "started-by-hand", "user-never-begun", "user-crashed")


def scenes_on(suite, scenes):
    return [scene for scene in scenes if suite == "bookworm" or scene.name in ON_EVERY_VERSION]


def on_suites(scenes):
    return pytest.mark.parametrize(
        "suite, scene", [(suite, scene) for suite in SUITES for scene in scenes_on(suite, scenes)], ids=str)


@pytest.fixture(scope="module")
def performance(guests):
    return functools.cache(lambda suite: Performance.of(guests(suite), scenes_on(suite, FAULTS + INTENDED)))


@on_suites(FAULTS)
def test_fault_is_explained_and_repaired(performance, suite, scene):
    performance(suite).assert_right(scene)


@on_suites(INTENDED)
def test_what_was_intended_is_no_finding(performance, suite, scene):
    assert performance(suite).findings(scene) == []


@pytest.mark.parametrize("suite", SUITES)
def test_nothing_else_is_found(performance, suite):
    performance(suite).assert_nothing_else(FAULTS)


def test_watch_names_who_restarts_an_abandoned_unit_in_vain(guest):
    scene = healed_in_vain("vain", "3s")
    watch = guest.watch("--min-age", "1s")
    stage(guest, scene)

    finding = watch.wait_for(
        "finding", timeline=lambda events: any(event["event"] == "job-noop" for event in events))
    assert_explains(finding, scene)
    assert traced(finding, event="job-noop", unit="vain_b.service", caller_unit="vain_healer.service")
    assert "reset-failed" in finding["unblock"]
    assert "vain_healer.service runs every 3s" in finding["fix"]
    assert "StartLimitIntervalSec=0" not in finding["fix"] or "RestartSec=" in finding["fix"]

    guest.run(finding["unblock"])
    watch.wait_for("resolved", id=finding["id"], reason="recovered")
    assert {record["id"] for record in watch.stop().findings} == {finding["id"]}


def test_a_restart_loop_is_one_finding_however_often_it_turns(guest):
    watch = guest.watch("--min-age", "1s")
    guest.write("/etc/systemd/system/flaky.service", service(
        "StartLimitIntervalSec=0", "Restart=always", 'ExecStart=sh -c "echo no luck; sleep 1; exit 7"'))
    guest.run("systemctl start flaky")

    live = watch.wait_for("finding")
    assert (live["kind"], live["units"]) == ("restart-loop", ["flaky.service"])
    later = guest.hangsnoop(*CHECK, "--json")
    assert [finding["id"] for finding in later.findings] == [live["id"]], later
    assert {finding["exit"] for finding in (live, *later.findings)} == {"exited with status 7"}
    assert live["log"] == ["no luck"]
    assert not watch.select("resolved")

    guest.run("systemctl stop flaky")
    watch.wait_for("resolved", id=live["id"])
    assert len(watch.stop().findings) == 1


def test_hostile_names_stay_text(guest):
    program = "/opt/x\x1b[2J\x1b]0;title\x07'\"$(touch pwned)`touch pwned`\n<b>\udcff"
    scene = abandoned("odd", r"~b@\x1b\x5b2J\x24\x28touch\x20pwned\x29.service",
                      (*LIMITED, "Description=\x1b[2J$(touch pwned)"))
    caller = Scene("caller", {"~a.service": oneshot("ExecStart=/opt/~a"),
                              "~b.service": daemon("After=~a.service"),
                              "/opt/~a": script('cp /usr/bin/systemctl "$(cat /opt/name)"\n'
                                                '"$(cat /opt/name)" start ~b')},
                   jobs=["~a.service start running", "~b.service start waiting"])
    guest.write("/opt/name", program)
    stage(guest, scene, caller)

    text = guest.hangsnoop(*CHECK)
    assert text.status == 2, text
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text.output.decode())

    findings = guest.hangsnoop(*CHECK, "--json").findings
    assert sorted(finding["kind"] for finding in findings) == ["job-cycle", "unit-abandoned"]
    for finding in findings:
        guest.run(finding["unblock"])
    guest.run(SHELL + scene(scene.freed) + "\neventually has caller_b ActiveState active\ntest ! -e pwned")


def test_the_journals_lines_come_first_unless_redacted(guest):
    stage(guest, abandoned("leaky", settings=()))

    text = guest.hangsnoop(*CHECK).stdout
    assert text.index("exited with status 78") < text.index("bad line in") < text.index("reset-failed")

    guest.hangsnoop(*CHECK, "--redact", "--evidence", EVIDENCE)
    assert b"bad line in" not in guest.read(EVIDENCE)
    finding, = guest.hangsnoop("report", "--json", EVIDENCE).findings
    assert finding["exit"] == "exited with status 78" and not finding.get("log")
