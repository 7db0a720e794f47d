"""Waits that look like hangs and are not. With --min-age 0s, no age would make them findings."""
import os
import signal

import pytest

from support.hangs import assert_clean, only_finding

WAITS = {
    "healthy_wait pool": "futex*9",
    "healthy_wait self-pipe": "read",
    "healthy_wait fifo": "read",
    "healthy_wait semaphore": "futex",
    "healthy_wait shared": "pause futex",
    "healthy_wait timed-lock": "futex",
    "healthy_wait slow-holder": "sleep futex",
    "healthy_wait vfork": "sleep futex 56",
    "healthy_wait.py event": "futex",
    "healthy_wait.py forked-event": "wait futex*2",
    "healthy_wait.py pool": "futex*4 poll read*2",
    "openmp_fork no-fork": "pause futex*2",
    "file_lock_cycle patient": "pause flock",
}
SIDE_EXITS = {
    "hangup": "poll sleep",
    "wrnorm": "poll sleep",
    "epoll-out": "epoll sleep",
    "third-set": "select sleep",
    "pipe-in-flight": "read sleep",
    "lock-in-flight": "flock sleep",
    "sigchld": "wait read sleep",
    "two-timers": "wait read",
    "mapped-lock": "fcntl sleep",
    "tracer": "wait*2 read sleep",
    "own-table": "wait read sleep",
}


@pytest.mark.parametrize("mode", SIDE_EXITS)
def test_a_wait_that_ends_from_the_side_is_no_finding(target, program, check, run, without_bpf, mode):
    resting = target(program(f"side_exit {mode}"), SIDE_EXITS[mode])
    assert_clean(check(resting, "--min-age", "0s"))
    from_proc = run([*without_bpf, "check", "--json", "--min-age", "0s", "--pid", resting.pid])
    assert from_proc.select("summary") and not from_proc.select("finding", certainty="proven"), from_proc

    os.killpg(resting.pid, signal.SIGHUP if mode == "two-timers" else signal.SIGINT)
    assert resting.command.wait().status == 0


@pytest.mark.parametrize("line", WAITS)
def test_a_healthy_wait_is_no_finding(target, program, check, line):
    assert_clean(check(target(program(line), WAITS[line]), "--min-age", "0s"))


@pytest.mark.parametrize("line", ["healthy_wait pool", "healthy_wait semaphore"])
def test_nor_on_an_old_stripped_libc(target, program, check, libc, incident_libc, line):
    resting = target(program(line, libc(incident_libc.version, stripped=True)), WAITS[line])
    assert_clean(check(resting, "--min-age", "0s"))


def test_a_stopped_reader_is_no_deadlock(target, program, check, libc, incident_libc):
    for on in (None, libc(incident_libc.version, stripped=True)):
        resting = target(program("stopped_reader", on), "write futex*3 stopped")
        only_finding(check(resting, "--min-age", "0s"), "stopped-holder", "suspected")


def test_a_stopped_process_is_no_finding_until_it_is_continued(ring, check):
    ring.command.send_signal(signal.SIGSTOP)
    assert_clean(check(ring.settle("stopped*3"), "--min-age", "0s"))
    ring.command.send_signal(signal.SIGCONT)
    assert [found["kind"] for found in check(ring.settle("futex*3")).findings] == ["lock-cycle"]


def test_a_timed_wait_is_still_timed_after_a_stop(target, program, check):
    resting = target(program("healthy_wait timed-lock"), "futex")
    resting.command.send_signal(signal.SIGSTOP)
    resting.settle("stopped").command.send_signal(signal.SIGCONT)
    assert_clean(check(resting.settle("restart"), "--min-age", "0s"))
