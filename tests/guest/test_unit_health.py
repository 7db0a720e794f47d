"""Units that are stuck, down or spinning without any cycle."""
import functools
import re

import pytest

from support import SUITES
from support.stage import (CHECK, SHELL, Performance, Scene, assert_explains, daemon, oneshot, script,
                           service, stage, timer, traced, unit)

NEEDS_REPAIR = script("test -e /run/~repaired || exit 1\nexec sleep infinity")
LIMITED = ("Restart=always", "RestartSec=0", "StartLimitBurst=2", "StartLimitIntervalSec=1h")
COUNT_RUN = 'ExecStart=sh -c "echo >>/run/~runs"'
RAN_AGAIN = '[ "$(wc -l </run/~runs)" -gt 1 ]'


def abandoned(name, b="~b.service", settings=LIMITED, files=(), then="", **answer):
    """A service that has failed for good, for a reason that has since gone away."""
    return Scene(
        name, {re.sub("@.*", "@.service", b): service("ExecStart=/opt/~b", *settings),
               "/opt/~b": NEEDS_REPAIR, "~all.target": unit(None, [], f"Wants={b}"), **dict(files)},
        f"systemctl start ~all.target; eventually has '{b}' ActiveState failed; touch /run/~repaired\n{then}",
        kind="unit-abandoned", units=[b], freed=f"has '{b}' SubState running", **answer)


def healed_in_vain(name, period):
    return abandoned(
        name, files={"~healer.service": oneshot("StartLimitIntervalSec=0", "ExecStart=/opt/~heal"),
                     "/opt/~heal": script("systemctl try-restart ~b\ntouch /run/~tried"),
                     "~healer.timer": timer("OnActiveSec=0", f"OnUnitInactiveSec={period}")},
        then="systemctl start ~healer.timer; eventually test -e /run/~tried", advice=["reset-failed"])


def stopped(name, b, end_state, *settings):
    return Scene(name, {"~b.service": service("ExecStart=/opt/~b", "Restart=always", *settings),
                        "/opt/~b": script(f"{b}\ntouch /run/~up\nsleep infinity &\nwait"),
                        "~all.target": unit(None, [], "Wants=~b.service")},
                 "systemctl start ~all.target; eventually test -e /run/~up; systemctl stop ~b\n"
                 f"has ~b ActiveState {end_state}")


def timed(name, a, *settings, until, **answer):
    return Scene(name, {"~a.service": a, "~a.timer": timer(*settings)},
                 f"systemctl start ~a.timer; eventually has {until}", **answer)


STARVED = {"kind": "timer-starved", "units": ["~a.timer"], "freed": RAN_AGAIN}
FAULTS = [
    healed_in_vain("start-limit", "1h"),
    abandoned("crashed", settings=()),
    abandoned("leading-dash", "-~b.service"),
    abandoned("escapes", r"~b@\x27\x24\x28reboot\x29\x0a\x1b\x5b2J\xff.service"),
    Scene("fifo", {"~a.service": oneshot("ExecStart=cat /run/~fifo"),
                   "~a.timer": timer("OnActiveSec=0", "OnUnitActiveSec=1h")},
          "mkfifo /run/~fifo; systemctl start ~a.timer", ["~a.service start running"],
          kind="job-stalled", certainty="suspected", units=["~a.timer"], programs=["cat"],
          advice=["TimeoutStartSec="], freed="has ~a.timer SubState waiting"),
    Scene("leftover", {"~a.service": service("ExecStart=/opt/~a", "TimeoutStopSec=infinity"),
                       "/opt/~a": script("(trap '' TERM; touch /run/~up; exec sleep infinity) &\nwait")},
          "systemctl start ~a; eventually test -e /run/~up; systemctl stop --no-block ~a",
          ["~a.service stop running"], kind="job-stalled", programs=["sleep"], ends="never",
          advice=["TimeoutStopSec="]),
    timed("hung-child", service('ExecStart=sh -c "echo >>/run/~runs; sleep infinity; true"'), "OnActiveSec=0",
          "OnUnitActiveSec=1s", until="~a SubState running", advice=["RuntimeMaxSec="], **STARVED),
    timed("remains", oneshot(COUNT_RUN, "RemainAfterExit=yes"), "OnActiveSec=0", "OnUnitActiveSec=1s",
          until="~a SubState exited", advice=["RemainAfterExit"], **STARVED),
    timed("never-begun", oneshot(COUNT_RUN), "OnUnitActiveSec=1s", until="~a.timer SubState elapsed",
          **STARVED),
]
INTENDED = [
    stopped("stopped", "", "inactive"),
    stopped("stopped-with-143", "trap 'exit 143' TERM", "failed"),
    stopped("stopped-by-force", "trap '' TERM", "failed", "TimeoutStopSec=1"),
    timed("will-be-retried", oneshot("ExecStart=false"), "OnActiveSec=0", "OnUnitActiveSec=1h",
          until="~a ActiveState failed"),
    timed("delayed-start", daemon(), "OnActiveSec=0", until="~a SubState running"),
    timed("only-once", oneshot("ExecStart=true"), "OnActiveSec=0", until="~a.timer SubState elapsed"),
    Scene("will-restart", {"~a.service": service("ExecStart=false", "Restart=always", "RestartSec=1h")},
          "systemctl start ~a; eventually has ~a SubState auto-restart"),
    Scene("restarted-once", {"~a.service": daemon("Restart=always")},
          "systemctl start ~a; systemctl kill ~a; eventually has ~a NRestarts 1"),
    Scene("stopped-veteran",
          {"~a.service": service("ExecStart=/opt/~a", *LIMITED[:3], "StartLimitIntervalSec=1ms"),
           "/opt/~a": script("echo >>/run/~runs\n[ $(wc -l </run/~runs) -gt 2 ] || exit 1\n"
                             "trap 'exit 143' TERM\ntouch /run/~up\nsleep infinity &\nwait")},
          "systemctl start ~a; eventually test -e /run/~up; systemctl stop ~a; has ~a ActiveState failed"),
    Scene("run-too-often", {"~a.service": oneshot("ExecStart=true", *LIMITED[2:]),
                            "~all.target": unit(None, [], "Wants=~a.service")},
          "systemctl start ~all.target; while systemctl start ~a; do :; done"),
    timed("kept-up", service("ExecStart=socat UNIX-LISTEN:/run/~socket /dev/null", "Restart=always"),
          "OnActiveSec=0", "OnUnitActiveSec=1s", until="~a SubState running"),
    Scene("on-demand", {"~a.service": service("ExecStart=false"),
                        "~a.socket": unit("Socket", [], "ListenStream=/run/~socket")},
          "systemctl start ~a.socket ~a; eventually has ~a ActiveState failed"),
]
# Those that rest on what differs between versions of systemd.
ON_EVERY_VERSION = ("start-limit", "fifo", "remains", "stopped-with-143", "will-restart")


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
        "StartLimitIntervalSec=0", "Restart=always", 'ExecStart=sh -c "sleep 1; exit 1"'))
    guest.run("systemctl start flaky")

    live = watch.wait_for("finding")
    assert (live["kind"], live["units"]) == ("restart-loop", ["flaky.service"])
    later = guest.hangsnoop(*CHECK, "--json")
    assert [finding["id"] for finding in later.findings] == [live["id"]], later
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
