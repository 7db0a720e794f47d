"""The leaked fork lock and the systemd job cycle, each as it forms and afterwards."""
import pytest

from support import PROGRAMS
from support.hangs import functions, only_finding
from support.stage import CHECK, EVIDENCE
from test_fork_lock_leak import LEAK, UNPAIRED, steps
from test_watch_jobs import test_incident_b_live_and_afterwards as incident_b

thorough = pytest.mark.thorough


def gated_race(guest, glibc, mode):
    """conda-forge has no jemalloc for arm64, so another allocator keeps ptmalloc uninitialised."""
    program = glibc.compile("force_init_race", "-fno-builtin", PROGRAMS / "bump_allocator.c")
    racer = guest.spawn(f"GATE=/run/gate exec {guest.push_program(program)} {mode}")
    guest.wait_until(f"test $(ls /proc/{racer.pid}/task | wc -l) = 2")
    return racer


@pytest.mark.parametrize("version, stripped", [
    ("2.17", True), *(pytest.param(*build, marks=thorough)
                      for build in [("2.17", False), ("2.28", True), ("2.31", True)])])
def test_incident_a_live_and_afterwards(guest, libc, hangsnoop, tmp_path, version, stripped):
    racer = gated_race(guest, libc(version, stripped), "victim")
    watch = guest.watch("--pid", racer.pid)
    guest.run("touch /run/gate")
    live = watch.wait_for("finding", kind=LEAK, certainty="proven")
    assert steps(live)[:4] == [("malloc-init", False), ("fork-lock", False), ("fork-unlock", True),
                               ("malloc-init", False)], live
    assert not watch.stop().select("coverage"), watch

    guest.wait_until(f"test $(grep -l futex /proc/{racer.pid}/task/*/wchan | wc -l) = 3")
    later = only_finding(guest.hangsnoop(*CHECK, "--json", "--pid", racer.pid, "--evidence", EVIDENCE), LEAK)
    assert (later["id"], later["fingerprint"]) == (live["id"], live["fingerprint"])
    assert (later["pids"], later["ends"], later["timeline"]) == ([racer.pid], "never", [])
    assert "fork_when_told" in functions(later) and "late_thread" in functions(later)
    assert "malloc_trim(0)" in later["fix"]

    (tmp_path / "saved.json").write_bytes(guest.read(EVIDENCE))
    assert hangsnoop("report", "--json", tmp_path / "saved.json").findings == [later]


# trixie's systemd is built with branch protection, so each probed function begins with its instructions.
@pytest.mark.parametrize("any_guest", ["bookworm", pytest.param("trixie", marks=thorough)], indirect=True)
def test_incident_b_live_and_afterwards(any_guest):
    incident_b(any_guest)


@thorough
@pytest.mark.parametrize("version", ["2.17", "2.31", "2.34", "2.36", "2.39", "2.41"])
def test_an_unlock_without_a_lock(guest, libc, version):
    racer = gated_race(guest, libc(version, stripped=True), "unpaired")
    watch = guest.watch("--pid", racer.pid)
    guest.run("touch /run/gate")
    finding = watch.wait_for("finding", kind=UNPAIRED)
    assert {("fork-lock", True), ("fork-unlock", version == "2.17")} <= set(steps(finding)), finding


@thorough
@pytest.mark.parametrize("version", ["2.17", "2.28", "2.31", "2.34", "2.36", "2.39", "2.41"])
def test_probes_see_each_healthy_fork(guest, libc, version):
    glibc = libc(version, stripped=True)
    program = guest.push_program(glibc.compile("fork_loop"))
    result = guest.hangsnoop("watch", "--json", "--events", "--libc", glibc.path, "--", program, 2, 3)
    assert (result.status, result.findings, result.records[-1]["command_status"]) == (0, [], 0), result
    counts = [len(result.select("event", event=event, skipped=False))
              for event in ("malloc-init", "fork-lock", "fork-unlock")]
    assert counts == [1, 6, 6], result
