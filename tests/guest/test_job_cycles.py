"""`check` on cycles with a job in them, and on what only looks like one."""
import pytest

from support import SUITES
from support.job_cycles import (B_WAITS, ON_EVERY_VERSION, ORDERINGS, PHASES, ROUTES, START_B, STARTING,
                                bus_client, cycle, in_thread, incident_b, scripted)
from support.stage import CHECK, WRITER, Performance, Scene, daemon, oneshot, python, script, service, stage

ON_BOOKWORM = ROUTES + PHASES + ORDERINGS
WORK = {"/opt/~writer": WRITER}
A_RUNS = "~a.service start running"

HEALTHY = [
    scripted("no-block", "systemctl start --no-block ~b\n/opt/~writer", WORK, kind=None),
    scripted("no-order", START_B, {"~b.service": oneshot("ExecStart=/opt/~writer"), **WORK}, kind=None,
             jobs=[A_RUNS, "~b.service start running"]),
    scripted("requires-only", f"{START_B}\n/opt/~writer",
             {"~b.service": daemon("Requires=~a.service"), **WORK}, kind=None, jobs=[A_RUNS]),
    scripted("order-ignored", "systemctl start --job-mode=ignore-dependencies ~b\n/opt/~writer", WORK,
             kind=None, jobs=[A_RUNS]),
    scripted("call-aside", f"{START_B} &\n/opt/~writer", WORK, kind=None),
    cycle("bus-client-works", files={"/opt/~a": bus_client('os.execl("/opt/~writer", "writer")'), **WORK},
          kind=None),
    cycle("logged-worker",
          files={"/opt/~a": script("exec > >(cat)\n/opt/~writer >/dev/null &\nwait $!", "/bin/bash"), **WORK},
          start="systemctl start --no-block ~a ~b", kind=None),
    cycle("thread-aside", kind=None,
          files={"/opt/~a": in_thread('while open("/run/~out", "w").write("x"): time.sleep(0.2)')}),
    # Its name and its arguments are a waiting client's.
    cycle("impostor", oneshot("ExecStart=/opt/~bin/systemctl start ~b"), {"/opt/~bin/systemctl": WRITER},
          start="systemctl start --no-block ~a ~b", kind=None),
    cycle("long-backup", oneshot("ExecStart=/opt/~writer"), WORK, start="systemctl start --no-block ~a ~b",
          kind=None),
    cycle("outside-caller", oneshot("ExecStart=/opt/~writer"),
          {"~c.service": oneshot(f"ExecStart={START_B}"), **WORK},
          start="systemctl start --no-block ~a ~c", jobs=[*STARTING, "~c.service start running"], kind=None),
    cycle("queued-for-lock", oneshot("ExecStart=flock /run/~lock true"),
          {"~c.service": service("ExecStart=flock -F /run/~lock /opt/~writer"), **WORK},
          start="systemctl start ~c; eventually test -e /opt/~writer.out; systemctl start --no-block ~a ~b",
          kind=None),
    Scene("slow-consumer", {"~a.service": oneshot("ExecStart=sh -c '/opt/~a | sleep 3600'"),
                            "/opt/~a": python("""
        import os, select
        os.write(1, bytes(65536))
        events = select.epoll()
        events.register(1, select.EPOLLOUT)
        events.poll()
    """)}, jobs=[A_RUNS]),
    scripted("awaits-worker", "systemd-run --wait --unit=~c /opt/~writer", WORK, kind=None, jobs=[A_RUNS]),
]
# These make no progress, so they may be called stalled. But each ends by itself.
NO_DEADLOCK = [
    scripted("call-and-sleep", f"{START_B} &\nsleep 3600", kind=None),
    cycle("bash-call-and-sleep", files={"/opt/~a": script(f"{START_B} &\nsleep 3600\necho", "/bin/bash")},
          kind=None),
    cycle("first-to-end", files={"/opt/~a": script(f"sleep 3600 &\n{START_B} &\nwait -n", "/bin/bash")},
          kind=None),
    cycle("caller-times-out", kind=None, files={"/opt/~a": python("""
        import subprocess
        subprocess.run(["systemctl", "start", "~b"], timeout=3600, capture_output=True)
    """)}),
    scripted("stays-connected", "systemctl start --no-block ~b\nsystemctl start ~c",
             {"~c.service": oneshot("ExecStart=sleep 3600")}, kind=None,
             jobs=[A_RUNS, B_WAITS, "~c.service start running"]),
]


@pytest.fixture(scope="module", params=SUITES)
def on_each_version(guests, request):
    return Performance.of(guests(request.param), ON_EVERY_VERSION)


@pytest.fixture(scope="module")
def on_bookworm(guests):
    return Performance.of(guests("bookworm"), ON_BOOKWORM)


@pytest.fixture(scope="module")
def lookalikes(guests):
    return Performance.of(guests("bookworm"), HEALTHY + NO_DEADLOCK)


@pytest.mark.parametrize("scene", ON_EVERY_VERSION, ids=repr)
def test_cycle_is_explained_and_freed_on_each_version(on_each_version, scene):
    on_each_version.assert_right(scene)


def test_nothing_else_is_found_on_each_version(on_each_version):
    on_each_version.assert_nothing_else(ON_EVERY_VERSION)
    assert on_each_version.check.status == 2


@pytest.mark.parametrize("scene", ON_BOOKWORM, ids=repr)
def test_cycle_is_explained_and_freed(on_bookworm, scene):
    on_bookworm.assert_right(scene)


def test_cycles_at_once_are_kept_apart(on_bookworm):
    on_bookworm.assert_nothing_else(ON_BOOKWORM)
    for field in ("id", "fingerprint"):
        assert len({finding[field] for finding in on_bookworm.check.findings}) == len(ON_BOOKWORM)


@pytest.mark.parametrize("scene", HEALTHY, ids=repr)
def test_progress_is_no_finding(lookalikes, scene):
    assert lookalikes.findings(scene) == []


@pytest.mark.parametrize("scene", NO_DEADLOCK, ids=repr)
def test_a_wait_that_ends_is_no_deadlock(lookalikes, scene):
    assert {(finding["kind"], finding["certainty"]) for finding in lookalikes.findings(scene)} <= {
        ("job-stalled", "suspected")}


def test_the_lookalikes_were_examined(lookalikes):
    lookalikes.assert_nothing_else(NO_DEADLOCK)
    assert lookalikes.check.status in (0, 1)


def test_a_client_that_is_caught_awake_gets_more_scans(guest):
    """News of any job wakes each waiting systemctl for a moment. This one never goes back to sleep."""
    guest.run("cp /bin/dash /opt/systemctl; systemd-run -q --no-block -p Type=oneshot "
              "/opt/systemctl -c 'touch /run/up; while :; do :; done'")
    guest.wait_until("test -e /run/up")
    result = guest.run("HANGSNOOP_DEBUG=1 /opt/hangsnoop/hangsnoop check --timeout 100s")
    assert result.stderr.count("scanning again") == 2, result


def test_a_scope_follows_waits_out_and_leaves_other_hangs_alone(guest):
    stage(guest, incident_b("ours"), incident_b("theirs"))
    shell = guest.run("systemctl show -P MainPID ours_a").stdout.strip()

    by_unit, = guest.hangsnoop(*CHECK, "--json", "--unit", "ours_b.service").findings
    assert {"ours_a.service", "ours_b.service"} <= set(by_unit["units"])
    assert int(shell) in by_unit["pids"]

    by_timer, = guest.hangsnoop(*CHECK, "--json", "--unit", "ours_a.timer").findings
    assert by_timer["id"] == by_unit["id"]

    # With the default --min-age: a proof needs no age.
    text = guest.hangsnoop("check", "--pid", shell)
    assert text.status == 2, text
    assert "proven" in text.stdout.splitlines()[0]
    assert "/etc/systemd/system/ours_b.service:4" in text.stdout
    assert all(part.strip() in text.stdout for part in by_unit["unblock"].split("#"))
    assert "theirs" not in text.stdout
