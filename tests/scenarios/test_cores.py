"""A core file gives the findings that its process gave while it was alive, and no others."""
import os
import signal

import pytest

from support import X86_64, sweep
from support.answers import until
from support.cores import as_a_futex_times_out, assert_as_live, by_gcore, by_kernel, relock_in_c
from support.hangs import assert_clean, functions, only_finding, sleepers
from support.languages import scene, with_verdicts

NOW = ["--min-age", "0s"]
# The waits that each comes to rest in.
HANGS = {
    "mutex_ring 5 20": "futex*26",
    "join_cycle bystander": "futex*2 pause",
    "atfork_order": "futex*2",
    "rwlock_cycle": "futex*2",
    "inheriting_cycle": "futex*2",
    "stdio_cycle": "futex*2",
    "loader_cycle": "futex*2",
    "relock": "futex",
    "once_cycle": "futex",
    "malloc_in_handler": "futex pause",
    "dead_owner returned": "futex",
    "dead_owner leader": "futex",
}
HEALTHY = {
    "healthy_wait pool": "futex*9",
    "healthy_wait semaphore": "futex",
    "healthy_wait timed-lock": "futex",
    "healthy_wait slow-holder": "sleep futex",
    "healthy_wait.py event": "futex",
    "openmp_fork no-fork": "pause futex*2",
}
LANGUAGES = [("python-debian", "lock_cycle", "proven"), ("python-3.14", "lock_cycle", "proven"),
             ("java-8", "monitors", "proven"), ("java-debian", "monitors", "proven"),
             ("java-25", "locks", "proven"),
             ("go-debian", "bare serve", "suspected"), ("go-1.26", "bare serve", "suspected")]
both_writers = pytest.mark.parametrize("dump", [by_kernel, by_gcore])


@pytest.fixture
def check_core(hangsnoop):
    return lambda core, *options: hangsnoop("check", "--json", "--core", core, *options)


@pytest.mark.parametrize("line", HANGS)
def test_a_hang_is_found_as_it_is_live(target, program, check, check_core, tmp_path, line):
    hung = target(program(line), HANGS[line])
    live = check(hung, *NOW).findings
    assert_as_live(check_core(by_kernel(hung.pid, tmp_path)), live)


@pytest.mark.parametrize("line", ["mutex_ring 5 20", "malloc_in_handler", "dead_owner returned"])
def test_gcore_and_the_kernel_agree(target, program, check, check_core, tmp_path, line):
    hung = target(program(line), HANGS[line])
    live = check(hung, *NOW).findings
    first = check_core(by_gcore(hung.pid, tmp_path))
    assert_as_live(first, live)
    hung.settle(HANGS[line])
    assert check_core(by_kernel(hung.pid, tmp_path)).findings[0]["id"] == first.findings[0]["id"]


@both_writers
@pytest.mark.parametrize("mode, waits", [("victim", "futex*3"), ("no-victim", "pause")])
def test_incident_a(target, program, incident_libc, check, check_core, tmp_path, dump, mode, waits):
    hung = target(program(f"force_init_race {mode}", incident_libc), waits)
    live = [only_finding(check(hung), "fork-lock-leak")]
    assert_as_live(check_core(dump(hung.pid, tmp_path)), live)


def test_a_child_that_has_inherited_a_lock(target, program, check_core, tmp_path):
    hung = target(program("fork_in_localtime"), "wait futex")
    finding = only_finding(check_core(by_kernel(hung.pids[1], tmp_path)), "inherited-lock", "suspected")
    assert "tell_time" in functions(finding) and "out of sight" in str(finding["chain"])


@pytest.mark.parametrize("build, name, certainty", LANGUAGES)
def test_a_languages_locks_and_frames(target, judge, check_core, tmp_path, build, name, certainty):
    hung = target(scene(build, name), env={"GOTRACEBACK": "crash"})
    live = with_verdicts(judge(hung), ("lock-cycle", certainty)).findings
    assert_as_live(check_core(by_kernel(hung.pid, tmp_path)), live)


@pytest.fixture
def gil_cycle(target, judge):
    """Starts one, and returns it with its findings. A waiter that is caught awake has no native frames."""
    def start():
        hung = target(scene("python-debian", "gil_cycle"))
        return hung, until(lambda: with_verdicts(judge(hung), ("lock-cycle", "proven")).findings,
                           lambda findings: "PyEval_RestoreThread" in functions(findings[0]))

    return start


def test_a_cycle_through_the_gil(gil_cycle, check_core, tmp_path):
    def dump():
        hung, live = gil_cycle()
        return check_core(by_kernel(hung.pid, tmp_path)), live

    # One core in some hundreds catches the waiter between two calls, which the next test forces.
    assert_as_live(*until(dump, lambda both: not both[0].select("coverage", subject="the GIL")))


def test_a_waiter_for_the_gil_that_is_caught_awake(gil_cycle, run, check_core, tmp_path):
    """It wakes every 5 ms. On a busy host it then waits for a CPU, with its call over but not yet left."""
    hung, live = gil_cycle()
    timed_out, between_calls = cores = tmp_path / "timed-out", tmp_path / "between-calls"
    assert run(as_a_futex_times_out(hung.pid, "rax", cores)).status == 0
    assert_as_live(check_core(timed_out), live)
    result = check_core(between_calls)
    assert result.status == 3 and result.select("coverage", blind=True, subject="the GIL"), result


@pytest.mark.parametrize("version, style", [*(("2.36", style) for style in ("restart", "own-stack", "late")),
                                            *((version, "eintr") for version in ("2.17", "2.28", "2.41"))])
def test_a_crash_handler_does_not_hide_the_wait(target, program, libc, check, check_core, tmp_path, version,
                                                style):
    hung = target(program(f"crash_handler {style}", libc(version)), "futex*2")
    live = check(hung).findings
    result = check_core(by_kernel(hung.pid, tmp_path))
    assert_as_live(result, live)
    assert "SIGABRT" in result.select("coverage")[0]["detail"]


def test_pythons_fault_handler_does_not_either(target, judge, check_core, tmp_path):
    hung = target(scene("python-debian", "lock_cycle", "-X", "faulthandler"))
    live = with_verdicts(judge(hung), ("lock-cycle", "proven")).findings
    assert_as_live(check_core(by_kernel(hung.pid, tmp_path)), live)


def test_nor_does_gos_which_every_thread_runs(target, check, check_core, wait_until, tmp_path):
    hung = target([relock_in_c(X86_64)], env={"GOTRACEBACK": "crash"})
    live = wait_until(lambda: check(hung, *NOW).findings)
    assert_as_live(check_core(by_kernel(hung.pid, tmp_path)), live)


def test_a_handler_that_is_the_hang_is_shown(target, program, hangsnoop, tmp_path):
    hung = target(program("crash_handler spin"), "futex*2")
    os.kill(hung.pid, signal.SIGUSR1)
    hung.command.wait_for_text("spinning")
    result = hangsnoop("why", "--json", "--core", by_kernel(hung.pid, tmp_path))
    assert not result.findings
    main, = result.select("wait", thread=lambda thread: thread["tid"] == hung.pid)
    assert (main["state"], main["thread"]["stack"][0]["function"]) == ("running", "spin")


@both_writers
def test_a_process_in_a_container(target, program, check, check_core, tmp_path, dump):
    """gcore names threads by their ids outside, and a mutex names its owner by the id inside."""
    hung = target(["unshare", "--pid", "--fork", "sh", "-c", '"$@"; :', "sh", *program("mutex_ring")],
                  "wait*2 futex*3")
    live = check(hung).findings
    assert_as_live(check_core(dump(hung.pids[-1], tmp_path)), live)


@pytest.mark.parametrize("line", HEALTHY)
def test_a_healthy_core_is_clean(target, program, check_core, tmp_path, line):
    result = check_core(by_kernel(target(program(line), HEALTHY[line]).pid, tmp_path))
    assert_clean(result)
    gap, = result.select("coverage")
    assert all(word in gap["detail"] for word in ("ages", "descriptors", "other processes", "second look"))


@pytest.mark.parametrize("line", ["fork_loop 8", *(
    f"bystander {name} heartbeat" for name in ("convoy", "busy_holder", "slow_reader", "shared_queue"))])
def test_a_busy_program_is_never_a_finding(target, program, incident_libc, check_core, tmp_path, line):
    for _ in range(sweep.size(3, 40)):
        busy = target(program(line, incident_libc if "fork" in line else None))
        until(lambda: sleepers(busy.pid), lambda waits: "futex" in [wait for wait, _ in waits.values()])
        core = by_kernel(busy.pid, tmp_path)
        result = check_core(core)
        assert not result.findings, result
        core.unlink()


@pytest.mark.parametrize("line, waits", [("pipe_cycle both-read", "read*2"),
                                         ("pipe_cycle unread", "wait write"),
                                         ("file_lock_cycle crossed", "flock*2")])
def test_a_wait_that_leaves_the_process_is_never_called_healthy(target, program, hangsnoop, tmp_path, line,
                                                                waits):
    """The process is still alive under that pid, and must not be read in the core's place."""
    core = by_gcore(target(program(line), waits).pid, tmp_path)
    for command in "check", "why":
        result = hangsnoop(command, "--json", "--core", core)
        assert (result.status, result.findings) == (3, []) and "pipe:" not in result.stdout, result
        assert result.select("coverage", blind=True, remedy=bool)


@pytest.mark.parametrize("name, kind", [("killed_worker", "dead-owner"), ("process_cycle", "lock-cycle")])
def test_a_lock_in_shared_memory_may_have_a_holder_elsewhere(target, judge, check_core, tmp_path, name, kind):
    hung = target(scene("python-debian", name))
    with_verdicts(judge(hung), (kind, "suspected"))
    result = check_core(by_kernel(hung.pid, tmp_path))
    assert (result.status, result.findings) == (3, []), result


def test_evidence_of_a_core_replays(ring, hangsnoop, tmp_path):
    core = by_kernel(ring.pid, tmp_path)
    os.utime(core, (86400, 86400))
    result = hangsnoop("why", "--json", "--core", core, "--evidence", tmp_path / "hang.json")
    assert hangsnoop("report", "--json", tmp_path / "hang.json").records[:-1] == result.records[:-1]
    assert (result.findings[0]["host"], result.findings[0]["time"][:10]) == (None, "1970-01-02")
    assert "kill" not in hangsnoop("why", "--core", core).stdout
