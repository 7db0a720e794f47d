"""Pids are reused on purpose, in a PID namespace of the test's own."""
import os
import signal
import time
from datetime import datetime

import pytest

from support import HANGSNOOP
from support.hangs import Target, assert_clean, sleepers

REUSED = 100


@pytest.fixture
def respawned(target, wait_until):
    """Runs a program again and again under one pid. Gives it, and an argv for hangsnoop beside it."""
    def respawn(argv):
        loop = f'while echo {REUSED - 1} >/proc/sys/kernel/ns_last_pid; do "$@"; done'
        outer = target(["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", loop, "sh", *argv])
        wait_until(lambda: len(outer.pids) > 2)
        return outer, ["nsenter", "--pid", "--mount", "--target", outer.pids[1], HANGSNOOP]

    return respawn


def test_a_twin_with_the_same_pid_is_another_process(respawned, program, start, wait_until):
    """Without address randomisation it has the same threads, in the same calls on the same words."""
    outer, hangsnoop = respawned(["setarch", "-R", *program("mutex_ring")])
    first = outer.settle("wait*2 futex*3").pids[2]
    watchers = of_all, of_one = [start([*hangsnoop, "watch", "--json", "--pid", pid]) for pid in (1, REUSED)]
    old, _ = (watcher.wait_for("finding", kind="lock-cycle") for watcher in watchers)

    watching = [Target(watcher, None).pids[1] for watcher in watchers]
    for pid in watching:
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: {wait for wait, _ in sleepers(pid).values()} == {"stopped"})
    wait_until(lambda: time.time() > datetime.fromisoformat(old["since"]).timestamp() + 1.1)
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: first not in outer.pids)
    outer.settle("wait*2 futex*3")
    for pid, watcher in zip(watching, watchers):
        os.kill(pid, signal.SIGCONT)
        watcher.send_signal(signal.SIGCONT)

    new = of_all.wait_for("finding", id=lambda id: id != old["id"])
    assert (new["pids"], new["certainty"]) == (old["pids"], "proven") and new["since"] > old["since"]
    for watcher in watchers:
        watcher.wait_for("resolved", id=old["id"], reason="exited")
    assert {found["id"] for found in of_one.findings} == {old["id"]}


def test_a_pid_that_is_reused_in_mid_look(respawned, program, run):
    outer, hangsnoop = respawned(program("churn again"))
    for _ in range(40):
        assert_clean(run([*hangsnoop, "check", "--json", "--pid", 1, "--min-age", "1s"]))
    assert outer.command.status is None, outer.command
