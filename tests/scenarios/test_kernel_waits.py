"""Waits inside this machine's own kernel, which is newer than the guests'. None needs a mount or a device."""
import os
import re
import signal
from pathlib import Path

import pytest

from support import HANGSNOOP
from support.answers import first_answer, story, until
from support.hangs import Target, assert_clean, only_finding, unblock
from support.kernel_scenes import TASKS, faults, finding_of

BTF = Path("/sys/kernel/btf/vmlinux")


@pytest.fixture
def program(libc, start, tmp_path):
    return lambda *arguments: start([libc("2.36").compile("kernel_wait"), *arguments], cwd=tmp_path)


@pytest.mark.parametrize("scene", TASKS, ids=lambda scene: scene.name)
def test_the_thread_at_the_end_is_named_and_the_way_out_works(hangsnoop, program, scene):
    victim = program(*scene.text("victim").split()[2:])

    def wrong(result):
        return faults(scene, result, victim.pid)

    result = until(lambda: hangsnoop("why", "--json", "--min-age", "1s", victim.pid),
                   lambda result: not wrong(result), wrong)
    assert len(result.findings) == 1
    unblock(result.findings[0], Target(victim, None))
    victim.wait()


def test_a_long_queue_leads_to_one_owner(hangsnoop, program):
    victim = program("position-lock", 1000)
    result = until(lambda: hangsnoop("check", "--json", "--min-age", "0s", "--pid", victim.pid),
                   lambda result: any("and 1000 more" in found["summary"] for found in result.findings))
    assert len(result.findings) == 1 and len(result.findings[0]["chain"]) <= 5


def test_a_young_wait_is_told_and_is_no_finding(hangsnoop, program):
    victim = program("file-lock")
    answer = first_answer(lambda: hangsnoop("why", "--json", victim.pid), "holder", "userfault")
    assert answer["finding"] is None and answer["unblock"].startswith(f"kill -KILL {victim.pid}")
    assert_clean(hangsnoop("check", "--json", "--pid", victim.pid))


def test_the_child_of_a_vfork_may_take_its_time(hangsnoop, program):
    parent = program("vfork")
    first_answer(lambda: hangsnoop("why", "--json", parent.pid), "timer", "has waited 1")
    assert_clean(hangsnoop("check", "--json", "--min-age", "0s", "--pid", parent.pid))


def test_a_job_that_is_stopped_in_a_vfork_is_only_stopped(hangsnoop, libc, start, tmp_path):
    """A shell is in vfork for a moment of each command. SIGSTOP then leaves it in D state."""
    job = Target(start(["flock", "lock", libc("2.36").compile("kernel_wait"), "vfork", "stop"], cwd=tmp_path),
                 None)
    first_answer(lambda: hangsnoop("why", "--json", job.pid), "stopped")
    for pid in job.pids:
        os.kill(pid, signal.SIGSTOP)
    assert_clean(hangsnoop("check", "--json", "--min-age", "0s", "--pid", job.pid))

    waiter = start(["flock", "lock", "true"], cwd=tmp_path)
    result = until(lambda: hangsnoop("check", "--json", "--min-age", "0s", "--pid", waiter.pid),
                   lambda result: result.findings)
    unblock(only_finding(result, "stopped-holder", "suspected"), job)
    assert waiter.wait().status == 0


def test_watch_proves_a_cycle_without_waiting_for_its_age(watch, program):
    victim = program("lock-cycle")
    watcher = watch("--pid", victim.pid, "--min-age", "1h", "--probes", "off")
    finding = watcher.wait_for("finding", kind="lock-cycle", certainty="proven")
    assert finding_of(watcher, victim.pid) == finding
    unblock(finding, Target(victim, None))
    watcher.wait_for("resolved", id=finding["id"])


def test_run_ends_a_command_that_is_in_such_a_cycle(hangsnoop, libc, tmp_path):
    result = hangsnoop("run", "--", libc("2.36").compile("kernel_wait"), "vfork-cycle", cwd=tmp_path)
    assert result.status == 124
    assert "waits in vfork" in result.stderr and "kernel: kernel_clone" in result.stderr


def test_a_member_that_the_kernel_lacks_loses_only_its_detail(program, run, tmp_path):
    types = tmp_path / "vmlinux"
    types.write_bytes(BTF.read_bytes().replace(b"\0i_rwsem\0", b"\0renamed\0"))
    victim = program("file-lock")
    command = ["unshare", "--mount", "sh", "-c", f'mount --bind "$0" {BTF} && exec "$@"', types,
               HANGSNOOP, "why", "--json", victim.pid]
    result = until(lambda: run(command), lambda result: "rwsem" in story(result.records[0])).records[0]
    assert re.search(r"kernel rwsem 1 is held by thread \d+ \(owner\)", story(result))
    assert "no inode.i_rwsem" in str(result["notes"])


def test_doctor_tries_the_kernels_objects(hangsnoop, program):
    assert "followed to its mount" in hangsnoop("doctor", "--pid", program("vfork").pid).stdout
