"""Imitations of CentOS 7 and of systemd 239: a newer guest, less what those lack."""
import dataclasses

import pytest

from support import ROOT
from support.answers import until
from support.job_cycles import ON_EVERY_VERSION, ORDERINGS
from support.service import Journal, show
from support.stage import CHECK, Performance, service
from support.unit_faults import FAULTS, INTENDED

SOCKET = "/run/systemd-219"
AS_219 = ["unshare", "--mount", "sh", "-c", f'mount --bind {SOCKET} /run/systemd/private && exec "$@"', "-"]
# Without BPF no timer can be seen, so nothing is known to last for ever.
SCENES = [dataclasses.replace(scene, ends="unknown") if (scene.kind, scene.ends) == ("job-cycle", "never")
          else scene for scene in ON_EVERY_VERSION + ORDERINGS + FAULTS
          if scene.name in ("try-restart", "substitution", "stop-order", "flock", "transitive", "stop-stop",
                            "start-limit", "remains")]
LOOKALIKES = [scene for scene in INTENDED if scene.name in ("stopped-with-143", "will-restart", "kept-up")]


def imitate_centos_7(guest, libc):
    """Returns the start of a command that runs a program there."""
    relay = guest.push(ROOT / "tests/support/inside/systemd_219.py", "/opt/systemd_219.py")
    guest.spawn(f"exec {relay} {SOCKET}").wait_for_text("listening")
    return [*AS_219, guest.push_program(libc("2.36").compile("old_kernel"))]


@pytest.fixture(scope="module")
def on_centos_7(guests, libc):
    guest = guests("bullseye")
    return Performance.of(guest, SCENES + LOOKALIKES, under=imitate_centos_7(guest, libc))


@pytest.mark.parametrize("scene", SCENES, ids=repr)
def test_fault_is_explained_and_freed(on_centos_7, scene):
    on_centos_7.assert_right(scene)


def test_nothing_else_is_found(on_centos_7):
    on_centos_7.assert_nothing_else(SCENES)
    assert on_centos_7.check.select("coverage", reason="bpf")


def test_the_start_limit_is_advised_as_it_was_spelt(on_centos_7):
    finding, = on_centos_7.check.select("finding", kind="unit-abandoned")
    assert "StartLimitInterval=" in finding["fix"] and "[Service]" in finding["fix"]
    assert "StartLimitIntervalSec" not in finding["fix"] and "[Unit]" not in finding["fix"]


@pytest.mark.parametrize("any_guest", ["bullseye"], indirect=True)
def test_a_healthy_host_is_clean_until_a_service_loops(any_guest, libc):
    guest, centos_7 = any_guest, imitate_centos_7(any_guest, libc)
    check = guest.hangsnoop(*CHECK, "--json", under=centos_7)
    assert (check.status, check.findings) == (0, []), check
    assert check.select("summary", complete=True)

    guest.units({"flaky.service": service("StartLimitIntervalSec=0", "Restart=always", "RestartSec=1",
                                          "ExecStart=false")})
    guest.run("systemctl start flaky")
    # One scan counts the restarts that it sees itself, which may be too few, or none if it falls in a run.
    until(lambda: guest.hangsnoop(*CHECK, "--json", under=centos_7),
          lambda check: check.select("finding", kind="restart-loop")
          or check.select("coverage", subject="flaky.service", blind=True))
    watch = guest.watch("--min-age", "1s", under=centos_7)
    assert watch.wait_for("finding", kind="restart-loop")["units"] == ["flaky.service"]


def test_the_service_has_its_threads_where_systemd_does_not_know_clone3(guest, libc):
    guest.run("/opt/hangsnoop/install")
    guest.units({"hangsnoop.service.d/239.conf": "[Service]\nSystemCallFilter=~clone3\n"})
    journal = Journal(guest)
    ring = guest.spawn(f"exec {guest.push_program(libc('2.36').compile('mutex_ring'))}")
    guest.run("systemctl start hangsnoop")
    journal.wait_for("finding", kind="lock-cycle", certainty="proven", pids=[ring.pid])
    assert (journal.select("coverage"), show(guest, "NRestarts")) == ([], "0")
