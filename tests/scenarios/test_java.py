"""Hangs in HotSpot, and the healthy threads that look like them: tests/programs/languages/Scenes.java."""
import pytest

from support.answers import first_answer, restless, until
from support.hangs import assert_clean, nodes_of
from support.languages import JAVAS, cause_of, own_frames, scene, with_verdicts

CYCLE, SUSPECTED_CYCLE = ("lock-cycle", "proven"), ("lock-cycle", "suspected")
# Each scene's finding, and what its chain says. Another thread could interrupt a join or a get.
HANGS = {
    "monitors": (CYCLE, "(prüfen ✓) waits for the monitor of a java.lang.Object"),
    "locks": (CYCLE, "(locks) waits for ReentrantLock"),
    "upgrade": (("self-deadlock", "proven"), "(upgrade) waits for ReentrantReadWriteLock"),
    "readers": (CYCLE, "(writer) waits for ReentrantReadWriteLock"),
    "classes": (CYCLE, "waits for the initialisation of class Scenes$Second"),
    "deadOwner": (("dead-owner", "proven"), "is held by thread careless (exited)"),
    "join": (SUSPECTED_CYCLE, "(joined) to end"),
    "future": (SUSPECTED_CYCLE, "(getter) waits for the result of a task"),
    "signalled": (CYCLE, "(signalled) waits for ReentrantLock"),
    "notified": (CYCLE, "(notified) waits for the monitor"),
}
LAYOUTS = [("java-8", "-XX:-UseCompressedOops"), ("java-debian", "-XX:+UseShenandoahGC"),
           ("java-21", "-XX:+UnlockExperimentalVMOptions -XX:LockingMode=2"),
           ("java-25", "-XX:+UseCompactObjectHeaders -XX:+UseG1GC")]
FEWER = [pytest.param(build, marks=[] if build == "java-debian" else pytest.mark.unsanitized)
         for build in JAVAS]


@pytest.mark.parametrize("build, options", [*((build, "") for build in JAVAS), *LAYOUTS])
def test_each_hang_is_a_finding_and_its_look_alikes_are_none(target, judge, build, options):
    hung = target(scene(build, f"{' '.join(HANGS)} timedLocks idlePools", *options.split()))
    result = with_verdicts(judge(hung), *(verdict for verdict, _ in HANGS.values()))
    for verdict, saying in HANGS.values():
        assert [(found["kind"], found["certainty"]) for found in result.findings
                if saying in cause_of(found)] == [verdict], saying
    assert result.select("coverage") == [] and result.status == 2


@pytest.mark.parametrize("build", FEWER)
def test_a_child_whose_output_nobody_reads(target, why, build):
    hung = target(scene(build, "unreadChild"))
    result = until(why(hung, "--min-age", "0s", "--observe", "0"), lambda result: result.findings and
                   own_frames(result.records[0]["thread"]) == ["Scenes.unreadChild", "Scenes.main"])
    assert "(main) waits for its child" in cause_of(result.findings[0])
    assert "drain pipe" in result.findings[0]["fix"] and len(result.findings) == 1


@pytest.mark.parametrize("build", FEWER)
@pytest.mark.parametrize("name, cause, saying", [("starvedPool", "cycle", "the pool's own tasks"),
                                                 ("lostLatch", "no-waker", "CountDownLatch"),
                                                 ("timedLocks", "cycle", "(timed)")])
def test_a_wait_that_only_why_tells(target, why, judge, build, name, cause, saying):
    waiting = target(scene(build, name))
    first_answer(why(waiting, "--observe", "0"), cause, saying)
    assert_clean(judge(waiting)())


@pytest.mark.parametrize("build", FEWER)
def test_idle_pools_are_idle(target, why, build):
    until(why(target(scene(build, "idlePools sleep")), "--observe", "0"),
          lambda result: not restless(result)
          and result.select("wait", summary=lambda text: "(acceptor)" in text))


@pytest.mark.parametrize("build", ["java-8", "java-debian", "java-25"])
def test_monitors_that_keep_changing_hands_are_no_finding(target, why, judge, build):
    busy = target(scene(build, "contended"))
    until(why(busy, "--observe", "0"), lambda result: "(contended)" in result.stdout)
    for _ in range(20):
        assert judge(busy)().findings == []


@pytest.mark.parametrize("build", ["java-debian", "java-25"])
def test_under_zgc_monitors_are_read_and_the_rest_is_a_gap(target, judge, build):
    result = with_verdicts(judge(target(scene(build, "monitors locks", "-XX:+UseZGC"))), CYCLE)
    gap, = result.select("coverage")
    assert gap["subject"].startswith("Java") and "ZGC" in gap["detail"] and "jstack" in gap["remedy"]
    assert any("Scenes.debit" in own_frames(node) for node in nodes_of(result.findings[0]))


def test_a_waiter_that_keeps_waking_does_not_keep_a_cycle_young(target, check):
    """A waiter for a monitor wakes every second, and --timeout leaves no time to watch it."""
    hung = target(scene("java-debian", "join"))
    with_verdicts(lambda: check(hung, "--min-age", "2s", "--timeout", "2s"), SUSPECTED_CYCLE)
