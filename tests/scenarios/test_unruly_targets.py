"""Targets cannot harm hangsnoop, and it does not harm them."""
import os
import signal

import pytest

from support.hangs import assert_clean, only_finding, nodes_of, patched_bytes, sleepers, unblock

HOSTILE = os.fsdecode(b"\x1b[2J) R 1\n'\"\\<img src=x onerror=alert(1)>$(touch pwned)`touch pwned`\xff\xfe")


def test_targets_that_exit_and_exec_in_mid_look(target, program, check, watch):
    busy = target(program("churn"))
    busy.command.wait_for_text("churning")
    watcher = watch("--pid", busy.pid, "--min-age", "1s")
    for _ in range(20):
        assert_clean(check(busy, "--min-age", "1s"))
    assert_clean(watcher.stop())
    assert busy.command.status is None, busy.command


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_garbage_in_locks_and_stacks(target, program, check, seed):
    scribbler = target(program(f"garbage {seed}"), "sleep futex*8", gated=True)
    result = check(scribbler.open_gate().settle("pause futex*8"), "--min-age", "0s")
    assert result.findings == [] and result.status in (0, 3) and result.select("summary"), result


def test_no_thread_is_ever_woken(target, program, check, watch):
    sleeper = target(program("epoll_sleeper"), "epoll futex*2")
    before = sleepers(sleeper.pid)
    only_finding(check(sleeper), "lock-cycle")
    watcher = watch("--pid", sleeper.pid)
    watcher.wait_for("finding", kind="lock-cycle")
    watcher.stop()
    assert sleepers(sleeper.pid) == before and sleeper.command.status is None


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_no_probe_is_left_behind(target, program, watch, incident_libc, wait_until, number):
    busy = target(program("fork_loop 2", incident_libc))
    busy.command.wait_for_text("forking")
    watcher = watch("--pid", busy.pid, "--events")
    watcher.wait_for("event", event="fork-unlock")
    assert patched_bytes(busy.pid, incident_libc.path) > 0
    watcher.stop(number)
    wait_until(lambda: patched_bytes(busy.pid, incident_libc.path) == 0)

    children = set(busy.pids)
    wait_until(lambda: set(busy.pids) - children, what="another fork", interval=0.001)
    assert busy.command.status is None


@pytest.fixture
def tar_pit(target, program):
    """A deadlocked process whose memory cannot be read without blocking."""
    return target(program("unanswered_page"), "sleep futex", gated=True).open_gate().settle("sigwait futex*2")


def test_a_tar_pit_holds_up_neither_check_nor_watch(tar_pit, ring, hangsnoop, watch):
    scope = ["--pid", tar_pit.pid, "--pid", ring.pid]
    # LeakSanitizer would wait for the thread that is left in the pit.
    no_leak_check = {"ASAN_OPTIONS": "detect_leaks=0"}
    result = hangsnoop("check", "--json", *scope, env=no_leak_check)
    assert only_finding(result, "lock-cycle")["pids"] == [ring.pid]
    assert result.select("coverage", reason="process", pid=tar_pit.pid, blind=True), result

    watcher = watch(*scope, env=no_leak_check)
    watcher.wait_for("finding", pids=[ring.pid])
    assert watcher.stop().status == 0


def test_a_hung_process_is_read_again_after_a_read_has_blocked(tar_pit, watch):
    watcher = watch("--pid", tar_pit.pid)
    watcher.wait_for("coverage", reason="process", pid=tar_pit.pid, blind=True)
    assert not watcher.findings
    os.kill(tar_pit.pids[1], signal.SIGUSR1)
    finding = watcher.wait_for("finding", kind="lock-cycle", certainty="proven", pids=[tar_pit.pid])
    assert all(node["exe"] and node["stack_complete"] for node in nodes_of(finding, type="thread")), finding


def test_hostile_names_stay_text(target, program, check, hangsnoop, tmp_path):
    disguised = tmp_path / HOSTILE / HOSTILE
    disguised.parent.mkdir()
    disguised.write_bytes(program("mutex_ring")[0].read_bytes())
    disguised.chmod(0o755)
    hung = target([disguised, "2", "0", "0", HOSTILE], "futex*3")

    evidence, metrics = tmp_path / "evidence.json", tmp_path / "metrics.prom"
    result = check(hung, "--evidence", evidence, "--metrics-file", metrics)
    finding = only_finding(result, "lock-cycle")
    outputs = {form: hangsnoop("report", evidence, "--format", form).output
               for form in ("text", "dot", "html")}
    outputs |= {"json": result.output, "metrics": metrics.read_bytes(), "evidence": evidence.read_bytes()}
    for form, output in outputs.items():
        assert output.decode() and b"\x1b" not in output and b"R 1\n" not in output, form
    assert b"onerror" in outputs["json"] and b"<img" not in outputs["html"]

    unblock(finding, hung, cwd=tmp_path)
    hung.command.wait()
    assert not (tmp_path / "pwned").exists()
