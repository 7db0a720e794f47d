"""With a hang in scope, whatever hangsnoop is denied, it gives the finding or says what it could not see."""
import errno
import itertools
import os
import re
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import HANGSNOOP, PROGRAMS, sweep
from support.answers import until
from support.cache import call
from support.hangs import assert_found_or_blind, only_finding
from support.languages import scene

# One for each source of facts: the call of a wait, lock words, stacks, libc's code, descriptors, file locks.
HANGS = {
    "mutex_ring": "futex*3",
    "force_init_race victim": "futex*3",
    "malloc_in_handler": "futex pause",
    "join_cycle": "futex*2",
    "pipe_cycle epoll": "epoll read",
    "pipe_cycle splice": "splice*2",
    "file_lock_cycle flock": "wait flock",
}
LANGUAGE_HANGS = {"python-debian": "gil_cycle", "java-debian": "monitors", "go-debian": "bare serve"}
LIMITS = {"nofile": range(4, 16), "as": range(16 << 20, 48 << 20, 2 << 20)}
STRIDE = sweep.size(5, 1)
BATCH = 16 // STRIDE + 1
ERRORS = os.environ.get("HANGSNOOP_TEST_ERRORS", "EIO").split()


@pytest.fixture
def hang(target, program, incident_libc, judge):
    def start(line):
        if line in HANGS:
            return target(program(line, incident_libc if "race" in line else None), HANGS[line])
        hung = target(scene(line, LANGUAGE_HANGS[line]))
        until(judge(hung), lambda result: result.findings)
        return hung

    return start


def first_to_fail(line):
    """Each hang begins its sample elsewhere, so that together they cover the code that they share."""
    return 1 + [*HANGS, *LANGUAGE_HANGS].index(line) % STRIDE


def assert_is_not_green(result):
    """Without its output or its memory, it can only complain."""
    if re.search("^hangsnoop: .*(lost|memory)", result.stderr, re.M):
        assert result.status in (1, 2, 3), result
    else:
        assert_found_or_blind(result)


@pytest.mark.unsanitized
@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("line", [*HANGS, *LANGUAGE_HANGS])
def test_no_failed_call_turns_a_finding_into_silence(hang, program, run, line, error):
    """A failure while BPF is loaded makes it read /proc instead, and one hang is enough to try those."""
    hung, injector = hang(line), program("fail_call")
    first = "/proc/self" if line == "mutex_ring" else "/proc/self/ns/pid"

    def check_failing(number):
        return run([*injector, number, getattr(errno, error), first, HANGSNOOP, "check", "--json",
                    "--min-age", "0s", "--pid", hung.pid])

    unharmed = check_failing(0)
    assert unharmed.findings, unharmed
    # The search for victims reads other processes too, so the count of calls changes with what else runs.
    results, numbers = [], itertools.count(first_to_fail(line), STRIDE)
    with ThreadPoolExecutor(2) as pool:
        while not results or any("failed call" in result.stderr for result in results[-BATCH:]):
            results += pool.map(check_failing, itertools.islice(numbers, BATCH))
    for result in results:
        assert_is_not_green(result)
    assert sum("failed call" in result.stderr for result in results) > max(100 / STRIDE, len(results) / 2)
    assert any(result.select("coverage", blind=True) for result in results)


@pytest.mark.unsanitized
@pytest.mark.parametrize("line", HANGS)
def test_no_failed_allocation_turns_a_finding_into_silence(hang, run, tmp_path, line):
    """Libraries allocate too, and not all of them look at what they got."""
    hung, injector = hang(line), tmp_path / "fail_allocation.so"
    call("gcc", "-O1", "-shared", "-fPIC", "-o", injector, PROGRAMS / "fail_allocation.c")

    def check_failing(place):
        return run(["env", f"LD_PRELOAD={injector}", f"FAIL_PLACE={place}", HANGSNOOP, "check", "--json",
                    "--min-age", "0s", "--pid", hung.pid])

    unharmed = check_failing(0)
    assert unharmed.findings, unharmed
    places = int(re.search(r"fail_allocation: (\d+) places", unharmed.stderr)[1])
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(check_failing, range(first_to_fail(line), places + 1, STRIDE)))
    # libbpf hides one failure, and trips over it later.
    crashed = [result for result in results if re.search("libbpf.*hangsnoop: crashed", result.stderr, re.S)]
    assert [result.status for result in crashed] in ([], [-signal.SIGSEGV]), crashed
    for result in set(results) - set(crashed):
        assert_is_not_green(result)
    assert sum("failed at" in result.stderr for result in results) > len(results) / 2


@pytest.mark.unsanitized
@pytest.mark.parametrize("line", ["mutex_ring", "pipe_cycle epoll"])
@pytest.mark.parametrize("limit", LIMITS)
def test_under_a_tight_limit(hang, run, line, limit):
    hung = hang(line)
    results = [run(["prlimit", f"--{limit}={value}", HANGSNOOP, "check", "--json", "--pid", hung.pid])
               for value in LIMITS[limit]]
    # Under the lowest, the dynamic loader gives up before any code of ours runs.
    started = [result for result in results if result.status != 127]
    for result in started:
        assert_is_not_green(result)
    assert any("ulimit" in result.stdout + result.stderr for result in started)
    assert started[-1].findings, started[-1]


def test_threads_that_exit_beside_a_hang_do_not_hide_it(hang, program, spawn, run, without_bpf):
    """An exited thread has no descriptor table, and so differs from its process as if it had its own."""
    hung = hang("file_lock_cycle flock")
    for _ in range(3):
        for milliseconds in range(200, 0, -4):
            spawn(program(f"main_leaves {milliseconds}"))
        result = run([*without_bpf, "check", "--json", "--min-age", "0s", "--pid", hung.pid])
        assert result.findings, result


@pytest.mark.parametrize("line, waits, fd", [("pipe_cycle both-read", "read*2", 4),
                                             ("file_lock_cycle flock", "wait flock", 3),
                                             ("socket_waits.py both_receive pair", "45*2", 3)])
def test_another_reader_of_proc_does_not_hide_a_hang(target, program, run, line, waits, fd):
    """lsof, a monitoring agent or a second hangsnoop adds to a file's count of references for a moment."""
    hung = target(program(line), waits)
    result = run([*program("hold_briefly"), hung.pid, fd, HANGSNOOP, "check", "--json", "--pid", hung.pid])
    only_finding(result, "lock-cycle")


@pytest.mark.parametrize("command", ["check", "watch --probes off --duration 1s"])
@pytest.mark.parametrize("setting, remedy", ids=["foreign", "unmounted"],
                         argvalues=[("true", "--mount-proc"), ("mount -t tmpfs none /proc", "mount -t")])
@pytest.mark.unsanitized
def test_without_a_proc_of_its_own(program, run, command, setting, remedy):
    script = f'{setting}; "$1" >/dev/null & exec "$2" {command} --json --pid $!'
    result = run(["unshare", "--mount", "--pid", "--fork", "sh", "-c", script, "sh", *program("mutex_ring"),
                  HANGSNOOP])
    assert result.status == 3, result
    assert result.select("coverage", subject="/proc", blind=True, remedy=lambda text: remedy in text), result


def test_watch_keeps_its_scope_through_a_failed_look(target, program, start, without_bpf):
    hung = target(program("mutex_ring"), "sleep", gated=True)
    watcher = start([*without_bpf, "watch", "--json", "--pid", hung.pid])
    watcher.wait_for("ready")
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.prlimit(watcher.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    watcher.wait_for("coverage", blind=True, remedy=lambda text: "ulimit" in text)
    hung.open_gate().settle("futex*3")
    resource.prlimit(watcher.pid, resource.RLIMIT_NOFILE, usual)
    watcher.wait_for("finding", kind="lock-cycle", certainty="proven")
