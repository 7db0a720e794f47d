"""Each way for processes to hang, found afterwards by `check`, and ended by the way out that it prints."""
import time
from collections import namedtuple
from datetime import datetime
from pathlib import Path

import pytest

from support import ROOT
from support.hangs import (assert_clean, frames, functions, only_finding, nodes_of, sleepers, threads_of,
                           unblock)

# `names` must be in the stacks, and `through` is a type of node in the chain.
Hang = namedtuple("Hang", "waits kind names certainty through", defaults=["", "proven", None])
HANGS = {
    "fork_in_localtime": Hang("wait futex", "inherited-lock", "tell_time"),
    "fork_with_mutex_held": Hang("wait pause futex", "inherited-lock", "pthread_mutex_lock"),
    "openmp_fork": Hang("wait futex*3", "inherited-lock", "work_in_parallel", "suspected"),
    "fork_with_stream_locked.py": Hang("wait futex", "inherited-lock", "PyThread_acquire", "suspected"),
    "mutex_ring 2": Hang("futex*3", "lock-cycle", "take_two", through="lock"),
    "mutex_ring 5 20": Hang("futex*26", "lock-cycle", "take_two", through="lock"),
    "join_cycle": Hang("futex*2", "lock-cycle", "want_mutex"),
    "join_cycle bystander": Hang("futex*2 pause", "lock-cycle", "want_mutex", "suspected"),
    "join_state_cycle": Hang("futex*2", "lock-cycle", "want_mutex"),
    "atfork_order": Hang("futex*2", "lock-cycle", "prepare_a fork take_a_then_b"),
    "rwlock_cycle": Hang("futex*2", "lock-cycle", "write_b_read_a"),
    "inheriting_cycle": Hang("futex*2", "lock-cycle", "take_b_then_a", "suspected"),
    "stdio_cycle": Hang("futex*2", "lock-cycle", "lock_and_print"),
    "loader_cycle": Hang("futex*2", "lock-cycle", "visit_library dl_iterate_phdr"),
    "pipe_cycle both-read": Hang("read*2", "lock-cycle", through="pipe"),
    "pipe_cycle both-write": Hang("write*2", "lock-cycle", through="pipe"),
    "pipe_cycle unread": Hang("wait write", "lock-cycle", through="pipe"),
    "pipe_cycle unclosed": Hang("wait read", "lock-cycle", through="pipe"),
    "pipe_cycle epoll": Hang("epoll read", "lock-cycle", through="pipe"),
    "pipe_cycle splice": Hang("splice*2", "lock-cycle", through="pipe"),
    "file_lock_cycle flock": Hang("wait flock", "lock-cycle", through="file-lock"),
    "file_lock_cycle posix": Hang("wait fcntl", "lock-cycle", through="file-lock"),
    "file_lock_cycle ofd": Hang("wait fcntl", "lock-cycle", through="file-lock"),
    "file_lock_cycle crossed": Hang("flock*2", "lock-cycle", through="file-lock"),
    "relock": Hang("futex", "self-deadlock", "lock_again"),
    "once_cycle": Hang("futex", "self-deadlock", "initialise pthread_once", "suspected"),
    "once_cycle forked": Hang("wait futex", "self-deadlock", "initialise pthread_once", "suspected"),
    "malloc_in_handler": Hang("futex pause", "self-deadlock", "on_timer allocate main"),
    "dead_owner cancelled": Hang("futex", "dead-owner", "take_mutex"),
    "dead_owner returned": Hang("futex", "dead-owner", "take_mutex"),
    "dead_owner leader": Hang("futex", "dead-owner", "take_mutex"),
}
# One for each layout of a lock, and for each of libc's own locks that is told from the stack.
ON_EVERY_LIBC = ["fork_in_localtime", "atfork_order", "stdio_cycle", "rwlock_cycle", "malloc_in_handler"]


@pytest.fixture
def hang(target, program):
    return lambda line, on=None: target(program(line, on), HANGS[line].waits)


@pytest.mark.parametrize("line", HANGS)
def test_a_hang_is_explained_and_the_way_out_works(hang, check, wait_until, line):
    expected, hung = HANGS[line], hang(line)
    options = ["--min-age", "0s"] if expected.certainty == "suspected" else []
    result = check(hung, *options)
    finding = only_finding(result, expected.kind, expected.certainty)
    assert not result.select("coverage", reason="timeout"), result
    assert sorted(finding["pids"]) == sorted(hung.pids)
    assert finding["summary"] and finding["fix"] and all(link["why"] for link in finding["chain"])
    if expected.certainty == "proven":
        assert finding["ends"] == ("unknown" if line == "malloc_in_handler" else "never")
    if expected.through:
        assert nodes_of(finding, type=expected.through)
    assert [name for name in expected.names.split() if name not in functions(finding)] == []

    unblock(finding, hung)
    hung.command.wait()


@pytest.mark.parametrize("version", ["2.17", "2.28", "2.31", "2.34", "2.36", "2.39", "2.41"])
def test_hangs_are_proven_on_a_stripped_libc(hang, check, libc, version):
    for line in ON_EVERY_LIBC:
        hung = hang(line, libc(version, stripped=True))
        result = check(hung)
        only_finding(result, HANGS[line].kind)
        assert not result.select("coverage", reason="libc"), result
        hung.command.stop()


@pytest.mark.parametrize("line", ["mutex_ring 2", "fork_with_mutex_held"])
def test_hangs_are_proven_without_bpf(hang, run, without_bpf, line):
    result = run([*without_bpf, "check", "--json", "--pid", hang(line).pid])
    only_finding(result, HANGS[line].kind)
    assert result.select("coverage", reason="bpf"), result


def test_a_pipe_cycle_is_proven_only_if_every_process_could_be_searched(hang, run, without_bpf):
    result = run([*without_bpf, "check", "--json", "--min-age", "0s", "--pid", hang("pipe_cycle unread").pid])
    only_finding(result, "lock-cycle", "suspected" if result.select("coverage", blind=True) else "proven")


def test_an_inherited_libc_lock_names_the_function_and_the_parent_is_a_victim(hang, check):
    hung = hang("fork_in_localtime")
    finding = only_finding(check(hung), "inherited-lock")
    assert "localtime" in finding["summary"] + functions(finding)
    assert [link["victim"] for link in finding["chain"] if link["from"].get("tid") == hung.pid] == [True]


def test_an_inherited_mutex_names_the_thread_that_held_it(hang, check):
    hung = hang("fork_with_mutex_held")
    holder, = (thread.name for thread in threads_of(hung.pid) if (thread / "comm").read_text() == "holder\n")
    finding = only_finding(check(hung), "inherited-lock")
    assert holder in finding["summary"] + " ".join(link["why"] for link in finding["chain"])


def test_a_ring_is_told_in_order_and_without_the_idle_threads(hang, check):
    finding = only_finding(check(hang("mutex_ring 5 20")), "lock-cycle")
    cause = [link for link in finding["chain"] if not link["victim"]]
    assert len({link["from"]["tid"] for link in cause if link["from"]["type"] == "thread"}) == 5
    assert [link["to"]["name"] for link in cause] == [link["from"]["name"] for link in cause[1:] + cause[:1]]
    assert "wait_for_work" not in functions(finding)


def test_stacks_go_through_the_signal_frame_and_have_lines(hang, check):
    stack = frames(only_finding(check(hang("malloc_in_handler")), "self-deadlock"))
    names = ["<signal>" if frame.get("signal") else frame["name"] for frame in stack]
    assert names.index("on_timer") < names.index("<signal>") < names.index("main")
    handler = stack[names.index("on_timer")]
    assert Path(handler["file"]).name == "malloc_in_handler.c" and handler["line"] > 0


def test_an_alarm_gives_the_end_and_the_age_is_right(target, program, check):
    argv, started = program("relock 600"), time.time()
    hung = target(argv, "futex")
    settled = time.time()
    finding = only_finding(check(hung), "self-deadlock")
    since, ends = (datetime.fromisoformat(finding[field]).timestamp() for field in ("since", "ends"))
    assert started - 1 <= ends - 600 <= settled + 1
    assert started - 1 <= since <= settled + 1 and not finding["since_is_lower_bound"]


@pytest.fixture
def ticking(target, program):
    def start_ticking(mode):
        started = target(program(f"ticking {mode}"))
        started.command.wait_for_text("locked\nlocked\n")
        return started

    return start_ticking


def test_a_deadlock_under_a_fast_timer_is_found(ticking, check, watch):
    hung = ticking("deadlock")
    live = watch("--pid", hung.pid).wait_for("finding", kind="lock-cycle", certainty="proven")
    assert "take_both" in functions(live)
    assert only_finding(check(hung), "lock-cycle")["id"] == live["id"]


def test_a_busy_lock_under_a_fast_timer_is_no_finding(ticking, check):
    busy = ticking("busy")
    for _ in range(10):
        assert_clean(check(busy, "--min-age", "0s"))


def test_a_guess_waits_for_its_age(hang, check):
    result = check(hang("join_cycle bystander"), "--min-age", "1h")
    assert (result.findings, result.status) == ([], 0)


def test_a_thousand_victims_with_one_stack_are_one_line(target, program, check, hangsnoop):
    hung = target(program("mutex_ring 2 0 1000"), "futex*1003")
    finding = only_finding(check(hung), "lock-cycle")
    crowd, = nodes_of(finding, count=1000)
    assert "queue_up" in [frame["name"] for frame in crowd["stack"]]
    assert len(finding["chain"]) < 10
    assert len(hangsnoop("check", "--pid", hung.pid).stdout.splitlines()) < 80


def test_two_hangs_of_one_program_share_a_fingerprint_and_not_an_id(hang, check):
    one, two, other = hang("mutex_ring 2"), hang("mutex_ring 2"), hang("stdio_cycle")
    result = check(one, "--pid", two.pid, "--pid", other.pid)
    first, second, third = (result.select("finding", pids=[hung.pid])[0] for hung in (one, two, other))
    assert len(result.findings) == len({first["id"], second["id"], third["id"]}) == 3
    assert first["fingerprint"] == second["fingerprint"] != third["fingerprint"]
    assert check(one).findings[0]["id"] == first["id"]


def test_a_fingerprint_does_not_depend_on_which_stacks_were_read(hang, check, hangsnoop, tmp_path):
    hung = hang("pipe_cycle unread")
    results = (check(hung), check(hung, "--evidence", tmp_path / "saved.json"),
               hangsnoop("why", "--json", hung.pid))
    released = hangsnoop("report", "--json", ROOT / "tests/replay/764f8f8/pipe-cycle-unread.json")
    assert len({result.findings[0]["fingerprint"] for result in (*results, released)}) == 1


def test_a_wait_is_followed_out_of_the_scope(hang, hangsnoop):
    hung = hang("pipe_cycle unread")
    finding = only_finding(hangsnoop("check", "--json", "--pid", hung.pids[1]), "lock-cycle")
    assert sorted(finding["pids"]) == sorted(hung.pids)


def test_text_gives_the_verdict_first_and_then_what_to_do(ring, hangsnoop):
    result = hangsnoop("--pid", ring.pid)
    assert result.status == 2 and "proven" in result.stdout.splitlines()[0]
    assert all(str(tid) in result.stdout for tid in sleepers(ring.pid))
    assert result.stdout.index("Unblock") < result.stdout.index("Fix") and "\x1b" not in result.stdout
