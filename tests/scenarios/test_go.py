"""Hangs in Go, and the healthy goroutines that look like them: tests/programs/languages/scenes.go."""
import pytest

from support.answers import first_answer, restless, story, until
from support.hangs import assert_clean, nodes_of
from support.languages import GOS, cause_of, own_frames, scene, with_verdicts

pytestmark = pytest.mark.parametrize("build", GOS)

CYCLE = ("lock-cycle", "suspected")
# Each scene's finding, and the functions of its goroutines. Go records no holder, so none is proven.
HANGS = {"bare": (CYCLE, ["bare", "bare"]), "deferred": (CYCLE, ["credit", "credit"]),
         "globals": (CYCLE, ["audit", "pay"]), "reread": (CYCLE, ["reread", "rewrite"]),
         "relock": (("self-deadlock", "suspected"), ["credit"])}


def members(finding):
    return sorted(own_frames(link["from"])[0].removeprefix("main.") for link in finding["chain"]
                  if "goroutine" in link["from"] and not link["victim"])


def test_each_cycle_is_a_finding_and_its_look_alikes_are_none(target, judge, build):
    hung = target(scene(build, f"slow {' '.join(HANGS)} idle serve"))
    result = with_verdicts(judge(hung), *(verdict for verdict, _ in HANGS.values()))
    assert sorted(map(members, result.findings)) == sorted(functions for _, functions in HANGS.values())
    assert result.select("coverage") == [] and result.status == 1
    for finding in result.findings:
        for node in nodes_of(finding, type="thread"):
            assert "tid" not in node and node["goroutine"] > 1
            assert node["created_by"]["file"].endswith("scenes.go")


def test_a_mutex_that_one_function_locks_twice(target, judge, build):
    finding, = with_verdicts(judge(target(scene(build, "twice idle serve"))),
                             ("self-deadlock", "suspected")).findings
    assert members(finding) == ["twice"] and "probably holds itself" in finding["summary"]


def test_more_awaited_mutexes_than_are_searched_is_a_gap(target, judge, build):
    until(judge(target(scene(build, "mutexes serve"))),
          lambda result: result.select("coverage", detail=lambda text: "256 awaited mutexes" in text))


def test_a_cycle_has_an_age_while_other_goroutines_run(target, check, build):
    hung = target(scene(build, "ticker deferred serve"))
    with_verdicts(lambda: check(hung, "--min-age", "1s", "--timeout", "1500ms"), CYCLE)


def test_parked_goroutines_are_idle_and_alike_ones_are_counted(target, why, build):
    idle = target(scene(build, "crowd idle serve"), env={"GOROUTINES": "5000"})
    result = until(why(idle, "--observe", "0"), lambda result: not restless(result) and result.select(
        "wait", summary=lambda text: "waiting for clients on port" in text))
    workers = result.select("wait", summary=lambda text: "(main.work)" in text)
    assert sorted(wait["count"] for wait in workers) == [4, 5000]
    assert {wait["cause"]["node"]["type"] for wait in workers} == {"channel"}
    assert_clean(result)


@pytest.mark.parametrize("name, cause, saying", [
    ("channel serve", "cycle", "waits to send on chan int"), ("nil serve", "no-waker", "a nil channel"),
    ("ticker undone", "no-waker", "waits on sync.WaitGroup"),
    ("group", "holder", "waits on sync.WaitGroup"),
    ("pipe", "holder", "is full, and its read end is held by")])
def test_a_wait_that_only_why_tells(target, why, judge, build, name, cause, saying):
    waiting = target(scene(build, name))
    until(lambda: first_answer(why(waiting, "--observe", "0"), cause),
          lambda answer: saying in story(answer) and "goroutine" in answer["thread"])
    assert_clean(judge(waiting)())


def test_a_slow_holder_is_named(target, why, build):
    slow = target(scene(build, "slow serve"))
    until(why(slow, "--observe", "0"), lambda result: sorted(
        (own_frames(wait["cause"]["node"])[0], wait["count"])
        for wait in result.select("wait", state="blocked"))
        == [("main.hold", 1), ("main.holdBare", 2)])


def test_a_cycle_through_the_pipes_of_a_child(target, judge, build):
    finding, = with_verdicts(judge(target(scene(build, "echo"))), CYCLE).findings
    assert "goroutine 1 (main.main)" in cause_of(finding) and "(cat) waits to write" in cause_of(finding)


def test_mutexes_that_keep_changing_hands_are_no_finding(target, hangsnoop, build):
    busy = target(scene(build, "contended serve"))
    busy.command.wait_for_text("ready")
    assert_clean(hangsnoop("watch", "--json", "--pid", busy.pid, "--min-age", "1s", "--duration", "2500ms",
                           "--probes", "off"))
