"""Hangs in CPython, and the healthy programs that look like them: tests/programs/languages/scenes.py."""
import pytest

from support import ROOT
from support.answers import first_answer, restless, story, until
from support.cache import call
from support.hangs import assert_clean, frames, nodes_of, unblock
from support.languages import OTHER_PYTHONS, PYTHONS, cause_of, own_frames, program_of, scene, with_verdicts

CYCLE, SUSPECTED_CYCLE = ("lock-cycle", "proven"), ("lock-cycle", "suspected")
# Each scene's finding, and what its chain says.
HANGS = {
    "lock_cycle": (CYCLE, "(prüfen) waits for threading.Lock theirs", "(pay), in a `with` block"),
    "rlock_cycle heartbeat": (CYCLE, "(pay) waits for threading.RLock theirs", "is held by thread"),
    "wrapper_cycle": (CYCLE, "(prüfen), in a `with` block"),
    "import_cycle": (CYCLE, "(loader) waits for the import lock of module plugin", "(loader) to end"),
    "inherited": (("inherited-lock", "proven"), "was left at the fork"),
    "process_cycle": (SUSPECTED_CYCLE, "waits for multiprocessing.Lock theirs"),
}
MORE_HANGS = {
    "lock_cycle heartbeat": (SUSPECTED_CYCLE, "in a `with` block"),
    "handled_cycle": (SUSPECTED_CYCLE, "in a `with` block"),
    "condition_cycle": (CYCLE, "waits for threading.Lock theirs"),
    "acquire_cycle": (SUSPECTED_CYCLE, "is probably held by thread"),
    "relock": (("self-deadlock", "proven"), "(MainThread) waits for threading.Lock cache"),
    "join_cycle": (CYCLE, "(helper) to end"),
    "future_cycle": (CYCLE, "waits for the result of a task"),
    "dead_owner": (("dead-owner", "proven"), "a thread that has exited"),
    "gil_cycle": (CYCLE, "(native) waits for the GIL", "(MainThread) waits for mutex"),
    "inherited_beside_threads heartbeat": (("inherited-lock", "suspected"), "was left at the fork"),
    "stopped_holder": (("stopped-holder", "suspected"), "waits for multiprocessing.Lock lock"),
    "killed_worker": (("dead-owner", "suspected"), "a process that has ended"),
    "unread_child heartbeat": (SUSPECTED_CYCLE, "(seq) waits to write to pipe"),
}
# Hangs that are no finding: where each ends, and what the answer says.
ANSWERS = {
    "starved_pool": ("cycle", "all workers of the pool wait for the pool's own tasks"),
    "lost_event": ("no-waker", "threading.Event finished"),
    "lost_future": ("no-waker", "its main task is suspended in fetch (scenes.py:"),
    "forgotten_worker": ("no-waker", "(worker)"),
    "sleeping_holder": ("holder", "(holder)"),
    "timed_cycle": ("cycle", "(pay)"),
    "handed_over": ("holder", "may hold threading.Lock source"),
    "lock_as_signal": ("unknown", "threading.Lock cache"),
}


def cases(builds, scenes, *marks):
    return [pytest.param(build, name, marks=marks) for build in builds for name in scenes]


@pytest.mark.parametrize("build, name", [
    *cases(PYTHONS, [*HANGS, *MORE_HANGS]), *cases(OTHER_PYTHONS, HANGS, pytest.mark.unsanitized),
    *cases([build for build in OTHER_PYTHONS[1:] if "t" not in build[6:]], ["gil_cycle"],
           pytest.mark.unsanitized)])
def test_a_hang(target, judge, build, name):
    verdict, *sayings = {**HANGS, **MORE_HANGS}[name]
    hung = target(scene(build, name))
    finding, = with_verdicts(judge(hung), verdict).findings
    assert [saying for saying in sayings if saying not in cause_of(finding)] == [], cause_of(finding)
    assert any(frame["language"] == "python" for frame in frames(finding))
    unblock(finding, hung)


@pytest.mark.parametrize("build, name", [*cases(PYTHONS, ANSWERS),
                                         *cases(OTHER_PYTHONS[1:], ["starved_pool", "lost_future"],
                                                pytest.mark.unsanitized)])
def test_a_wait_that_only_why_tells(target, why, judge, build, name):
    waiting = target(scene(build, name))
    first_answer(why(waiting, "--observe", "0"), *ANSWERS[name])
    assert_clean(judge(waiting)())


@pytest.mark.parametrize("build", PYTHONS)
@pytest.mark.parametrize("name, threads", [("idle_pools", 16), ("idle_loop", 1)])
def test_idle_threads_are_idle(target, why, judge, build, name, threads):
    idle = target(scene(build, name))
    result = until(why(idle, "--observe", "0"), lambda result: not restless(result) and sum(
        wait["count"] for wait in result.select("wait")) >= threads)
    assert result.select("coverage") == []
    assert_clean(judge(idle)())


@pytest.mark.parametrize("build", [*PYTHONS, "python-3.14t"])
def test_locks_that_keep_changing_hands_are_no_finding(target, judge, wait_until, build):
    busy = target(scene(build, "contended"))
    wait_until(lambda: judge(busy)().records[-1]["examined"]["threads"] == 5)
    for _ in range(20):
        assert judge(busy)().findings == []


def test_an_inferred_holder_is_a_guess_only_while_a_thread_can_move(target, judge):
    for name, verdict in ("lock_cycle", CYCLE), ("lock_cycle heartbeat", SUSPECTED_CYCLE):
        finding, = with_verdicts(judge(target(scene("python-debian", name))), verdict).findings
        holds = [link for link in finding["chain"] if link["from"]["type"] == "lock"]
        assert [link["guessed"] for link in holds] == [verdict == SUSPECTED_CYCLE] * 2
        assert "(MainThread) waits for thread" in story(finding)


def test_a_busy_relative_that_lacks_the_lock_does_not_hide_its_killed_holder(target, judge):
    target([program_of("python-debian"), "-c", "while True: pass"])
    with_verdicts(judge(target(scene("python-debian", "killed_worker"))), ("dead-owner", "suspected"))


def test_threads_that_print_to_a_full_pipe_wait_for_its_reader(target, why):
    until(why(target(scene("python-debian", "full_stream")), "--observe", "0"), lambda result: result.select(
        "wait", chain=lambda links: links and "the stream of" in links[0]["why"]
        and "(sleep" in links[-1]["why"]))


def test_frames_are_merged_with_those_of_an_extension(target, judge):
    finding, = with_verdicts(judge(target(scene("python-debian", "gil_cycle"))), CYCLE).findings
    main, = [node for node in nodes_of(finding, type="thread") if "MainThread" in node["name"]]
    names = [frame["name"] for frame in main["stack"]]
    assert names.index("pthread_mutex_lock") < names.index("ffi_call") < names.index("gil_cycle")
    assert own_frames(main) == ["gil_cycle", "<module>"] and "_PyEval_EvalFrameDefault" not in names


@pytest.mark.unsanitized
@pytest.mark.parametrize("build", [*PYTHONS, *OTHER_PYTHONS])
def test_the_table_of_offsets_agrees_with_the_headers(build):
    row = call(ROOT / "scripts/cpython-layouts", program_of(build)).split("\n", 1)[1]
    assert ".minor" in row and row in (ROOT / "user/runtime/cpython/layouts.inc").read_text()
