"""Jobs that only poll or loop, and stops that wait for a process which will not end."""
import functools

import pytest

from support import SUITES
from support.slow_jobs import LOOPS, ON_EVERY_VERSION, POLLS_FOR_FILE, RESTLESS, STOPS, WRITES_A_LITTLE
from support.stage import Performance, stage

pytestmark = pytest.mark.one_suite

GROUPS = {**{suite: (suite, ON_EVERY_VERSION) for suite in SUITES},
          "stops": ("bookworm", STOPS), "loops": ("bookworm", LOOPS), "restless": ("bookworm", RESTLESS)}


@pytest.fixture(scope="module")
def performance(guests):
    return functools.cache(lambda group: Performance.of(guests(GROUPS[group][0]), GROUPS[group][1]))


def scenes(are_hangs):
    chosen = [(group, scene) for group, (_, members) in GROUPS.items()
              for scene in members if bool(scene.kind) == are_hangs]
    return pytest.mark.parametrize("group, scene", chosen, ids=str)


@scenes(are_hangs=True)
def test_the_job_is_explained_and_freed(performance, group, scene):
    performance(group).assert_right(scene)


@scenes(are_hangs=False)
def test_work_is_no_finding(performance, group, scene):
    assert performance(group).findings(scene) == []


@pytest.mark.parametrize("group", GROUPS)
def test_nothing_else_is_found(performance, group):
    performance(group).assert_nothing_else(GROUPS[group][1])


def test_why_tells_of_the_stop_signal_before_it_is_a_finding(guest):
    stage(guest, ON_EVERY_VERSION[0])
    pid = guest.run("systemctl show -P MainPID ignores_a").stdout.strip()

    for target in (pid, "ignores_a.service"):
        result = guest.hangsnoop("why", "--json", "--min-age", "1h", target)
        answer, = result.select("wait")
        assert "ignores SIGTERM" in answer["summary"] and not result.findings
        assert any("SIGKILL comes in" in note for note in answer["notes"])


def test_watch_takes_work_in_the_kernel_for_no_spin(guest):
    spins, in_the_kernel = (scene for scene in RESTLESS if scene.name in ("spins", "in-the-kernel"))
    watch = guest.watch("--min-age", "2s")
    stage(guest, in_the_kernel)
    stage(guest, spins)

    watch.wait_for("finding", unit="spins_a.service")
    assert len(watch.stop().findings) == 1


def test_watch_finds_a_loop_without_tracing_system_calls(guest):
    watch = guest.watch("--min-age", "3s")
    stage(guest, WRITES_A_LITTLE, POLLS_FOR_FILE)

    finding = watch.wait_for("finding")
    assert (finding["kind"], finding["unit"]) == ("job-stalled", "for-file_a.service")
    attached = guest.run(f"cat /proc/{watch.pid}/fdinfo/* 2>/dev/null || true").stdout
    assert "writeback_mark_inode_dirty" in attached and "sys_exit" not in attached

    guest.run("touch /run/for-file_ready")
    watch.wait_for("resolved", id=finding["id"], reason="recovered")
    guest.run("systemctl stop writes-a-little_a")
    guest.wait_until(f"! grep -qs writeback_mark_inode_dirty /proc/{watch.pid}/fdinfo/*")
    assert len(watch.stop().findings) == 1
