"""`watch` on a real manager: a job cycle as it forms, and whatever is done to systemd meanwhile."""
import pytest

from support.job_cycles import CONTROL, incident_b
from support.stage import (CHECK, Scene, assert_explains, daemon, install, oneshot, script, seconds, stage,
                           timestamp, traced, wait_until_freed)

DISTURBANCES = {
    "reload": "systemctl daemon-reload",
    "reexec": "systemctl daemon-reexec",
    "dead-bus": "systemctl mask --runtime --no-reload dbus.service dbus.socket; "
                "systemctl stop dbus.socket dbus.service; ! pgrep -x dbus-daemon",
}
GENERATOR = "/run/systemd/system-generators/slow"


def reported(watch, scene):
    finding = watch.wait_for("finding", certainty="proven", units=lambda units: scene("~b.service") in units)
    assert_explains(finding, scene)
    return finding


def free(guest, watch, scene, finding):
    assert not watch.select("resolved", id=finding["id"])
    guest.run(finding["unblock"])
    wait_until_freed(guest, scene)
    watch.wait_for("resolved", id=finding["id"], reason="recovered")


def test_incident_b_live_and_afterwards(any_guest):
    scene = incident_b("sync")
    watch = any_guest.watch()
    stage(any_guest, scene)

    live = reported(watch, scene)
    assert traced(live, event="job-installed", unit="sync_a.service"), live
    assert traced(live, event="job-installed", unit="sync_b.service"), live
    if any_guest.systemd_version >= 252:
        assert traced(live, unit="sync_b.service", program="systemctl", caller_unit="sync_a.service"), live
    else:
        assert watch.select("coverage", reason="systemd-probes")

    check = any_guest.hangsnoop("check", "--json")
    assert (check.status, len(check.findings)) == (2, 1), check
    later, = check.findings
    assert (later["id"], later["fingerprint"]) == (live["id"], live["fingerprint"])
    began = timestamp(any_guest, "sync_a", "InactiveExitTimestamp")
    b_stopped = timestamp(any_guest, "sync_b", "InactiveEnterTimestamp")
    assert began - 1 <= seconds(later["since"]) <= b_stopped + 2

    free(any_guest, watch, scene, live)
    assert watch.stop().status == 0
    assert len(watch.findings) == len(watch.select("resolved")) == 1, watch
    assert watch.records[-1]["type"] == "summary"


@pytest.mark.thorough
@pytest.mark.parametrize("any_guest, disturbance", [
    ("bullseye", "reexec"), *(("bookworm", name) for name in DISTURBANCES)], indirect=["any_guest"])
def test_watch_goes_on_through(any_guest, disturbance):
    old, new = incident_b("old", "start"), incident_b("new", "start")
    watch = any_guest.watch()
    stage(any_guest, old)
    before = reported(watch, old)

    any_guest.run(DISTURBANCES[disturbance])
    stage(any_guest, new)
    after = reported(watch, new)
    assert traced(after, event="job-installed", unit="new_b.service"), after
    if disturbance == "reexec":
        # It closes the private socket, so the waiting systemctl gives up.
        watch.wait_for("resolved", id=before["id"], reason="recovered")
    else:
        free(any_guest, watch, old, before)
    free(any_guest, watch, new, after)
    assert [finding["id"] for finding in watch.stop().findings] == [before["id"], after["id"]]


def test_a_manager_that_does_not_answer_blocks_nothing(guest, libc):
    ring = guest.push_program(libc("2.36").compile("mutex_ring"))
    scene = incident_b("sync", "start")
    watch = guest.watch()
    stage(guest, scene)
    cycle = reported(watch, scene)
    guest.write(GENERATOR, script("touch /run/generating\nread -r line </run/gate"))
    reload = guest.spawn("mkfifo /run/gate; systemctl daemon-reload")
    guest.wait_until("test -e /run/generating")

    stuck = guest.spawn(f"exec {ring}")
    watch.wait_for("finding", kind="lock-cycle", pids=[stuck.pid])
    check = guest.hangsnoop(*CHECK, "--json", "--timeout", "20s")
    assert [finding["kind"] for finding in check.findings] == ["lock-cycle"], check
    assert check.select("coverage", blind=True, reason=lambda reason: reason in ("systemd", "timeout"))
    assert check.select("summary", complete=False)
    assert reload.status is None, "the manager came back first, so nothing was shown"
    assert not watch.select("resolved", reason="recovered")

    guest.run("echo >/run/gate")
    assert reload.wait().status == 0
    new = incident_b("new", "start")
    stage(guest, new)
    assert reported(watch, new)["id"] != cycle["id"]


def test_a_busy_manager_is_no_finding(guest):
    """Units that call systemctl and wait, for long enough to be examined, but never in a cycle."""
    busy = Scene("busy", {
        "~slow@.service": oneshot("ExecStart=sleep 2"),
        "~caller@.service": oneshot('ExecStart=sh -c "systemctl start ~slow@%i | cat"'),
        "~behind@.service": oneshot("After=~caller@%i.service", "ExecStart=true"),
        "~quitter.service": oneshot("ExecStart=systemctl stop ~quitter", "SuccessExitStatus=TERM"),
        "~server.service": daemon("ExecReload=sleep 1", "ExecStop=systemctl start ~slow@stop"),
        "/opt/~tree/DEBIAN/postinst": script("began=$(date +%s)\nsystemctl daemon-reload\n"
                                             "echo $(($(date +%s) - began)) >/run/reload_seconds\n"
                                             "systemctl try-restart ~server"),
        "/opt/~tree/DEBIAN/control": CONTROL,
        "~upgrade.service": oneshot("ExecStart=dpkg-deb -Znone -b /opt/~tree /opt/~tree.deb",
                                    "ExecStart=dpkg -i /opt/~tree.deb")})
    install(guest, [busy])
    watch = guest.watch("--events")
    guest.run(busy("""
        systemctl start ~server
        systemctl start ~quitter & systemctl reload ~server & systemctl start ~upgrade &
        for round in 1 2; do systemctl start ~{caller,behind}@{1..4}; done
        wait
    """))
    watch.wait_for("event", event="job-finished", unit="busy_upgrade.service")
    assert watch.stop().findings == []
    # Under emulation the reload can outlast two calls of 3 s. systemd has then really not answered.
    may_be_blind = {"systemd"} if int(guest.read("/run/reload_seconds")) >= 6 else set()
    assert {gap["reason"] for gap in watch.select("coverage", blind=True)} <= may_be_blind
