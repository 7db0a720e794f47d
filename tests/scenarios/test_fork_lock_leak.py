"""Fork's malloc locks, leaked or released unpaired through the race with ptmalloc's initialisation."""
import resource
import signal

import pytest

from support import PROGRAMS, sweep
from support.hangs import assert_clean, functions, only_finding, nodes_of, settle, sleepers, threads_of

LEAK, UNPAIRED = "fork-lock-leak", "fork-unlock-unpaired"
WAITS = {"victim": "futex*3", "no-victim": "pause", "unfinished": "futex*3", "child": "wait futex",
         "both": "futex*4"}
AT_THE_GATE = "sleep futex"

racy_libcs = pytest.mark.parametrize("version", ["2.17", "2.28", "2.31"])
newer_libcs = pytest.mark.parametrize("version", ["2.34", "2.36", "2.39", "2.41"])
symbols_or_none = pytest.mark.parametrize("stripped", [False, True], ids=["symbols", "stripped"])
victim_or_none = pytest.mark.parametrize("mode", ["victim", "no-victim"])


@pytest.fixture
def race(target, program, incident_libc):
    def start_race(mode, on=incident_libc, gated=False):
        return target(program(f"force_init_race {mode}", on), AT_THE_GATE if gated else WAITS[mode], gated)

    return start_race


def steps(finding):
    return [(event["event"], event["skipped"]) for event in finding["timeline"]]


def assert_one_leak(watcher):
    """Under watch the double initialisation may be told as well, as the risk that it is."""
    watcher.stop()
    assert len({found["id"] for found in watcher.select("finding", kind=LEAK)}) == 1, watcher
    assert {found["kind"] for found in watcher.findings} <= {LEAK, "malloc-init-race"}, watcher


@racy_libcs
@symbols_or_none
@victim_or_none
def test_check_proves_an_old_leak(race, check, libc, version, stripped, mode):
    hung = race(mode, libc(version, stripped))
    finding = only_finding(check(hung), LEAK)
    assert (finding["pids"], finding["ends"], finding["timeline"]) == ([hung.pid], "never", [])
    assert "malloc_trim(0)" in finding["fix"] and "main" in finding["fix"]
    if mode == "victim":
        assert "fork_when_told" in functions(finding) and "late_thread" in functions(finding)


@racy_libcs
@symbols_or_none
@victim_or_none
def test_watch_shows_how_the_leak_came_about(watch, program, libc, version, stripped, mode):
    private = libc(version, stripped)
    watcher = watch("--libc", private.path, "--", *program(f"force_init_race {mode}", private))
    finding = watcher.wait_for("finding", kind=LEAK, certainty="proven")
    assert_one_leak(watcher)

    # The first event is the main thread's, whose id is the process's.
    pid = finding["timeline"][0]["pid"]
    own = [event for event in finding["timeline"] if event["pid"] == pid]
    assert [(event["event"], event["skipped"], event["tid"] == pid) for event in own][:4] == [
        ("malloc-init", False, True), ("fork-lock", False, True), ("fork-unlock", True, True),
        ("malloc-init", False, False)]
    assert [event["time"] for event in own] == sorted(event["time"] for event in own)
    assert pid in finding["pids"] and "malloc_trim(0)" in finding["fix"]


@pytest.mark.parametrize("probes", ["auto", "off"])
@victim_or_none
def test_watch_finds_the_leak_with_cheaper_probes(race, watch, probes, mode):
    racer = race(mode, gated=True)
    watcher = watch("--pid", racer.pid, "--probes", probes)
    racer.open_gate().settle(WAITS[mode])
    finding = watcher.wait_for("finding", kind=LEAK, certainty="proven")
    assert racer.pid in finding["pids"]
    assert probes == "auto" or finding["timeline"] == []
    assert_one_leak(watcher)


def test_an_alarm_ends_a_leak_that_has_no_victim(target, program, check, incident_libc):
    with_alarm = ["perl", "-e", "alarm 600; exec @ARGV", *program("force_init_race no-victim", incident_libc)]
    assert only_finding(check(target(with_alarm, "pause")), LEAK)["ends"] not in ("never", "unknown")


def test_watch_and_check_agree_on_a_leak(race, watch, check):
    racer = race("victim", gated=True)
    watcher = watch("--pid", racer.pid)
    racer.open_gate().settle(WAITS["victim"])
    live = watcher.wait_for("finding", kind=LEAK, certainty="proven")
    later = only_finding(check(racer), LEAK)
    assert ("fork-unlock", True) in steps(live)
    assert (live["id"], live["fingerprint"]) == (later["id"], later["fingerprint"])


@pytest.mark.parametrize("mode", ["unfinished", "child", "both"])
def test_parent_and_child_are_one_finding(race, watch, check, mode):
    racer = race(mode, gated=True)
    watcher = watch("--pid", racer.pid)
    racer.open_gate().settle(WAITS[mode])
    live = watcher.wait_for("finding", kind=LEAK, pids=lambda pids: set(pids) >= set(racer.pids))
    assert ("fork-unlock-child" if mode == "child" else "fork-unlock", True) in steps(live)
    assert_one_leak(watcher)
    assert sorted(only_finding(check(racer), LEAK)["pids"]) == sorted(racer.pids)


def test_a_thousand_victims_in_fork_are_one_line(target, program, check, incident_libc):
    hung = target(program("force_init_race victim 1000", incident_libc), "futex*1002")
    finding = only_finding(check(hung), LEAK)
    # One got past jemalloc's handlers, and the rest wait for it.
    assert [node["count"] for node in nodes_of(finding) if "count" in node] == [999], finding
    assert len(finding["chain"]) < 20


@symbols_or_none
def test_a_leak_is_proven_without_bpf(race, run, without_bpf, libc, incident_libc, stripped):
    hung = race("victim", libc(incident_libc.version, stripped))
    result = run([*without_bpf, "check", "--json", "--pid", hung.pid])
    assert only_finding(result, LEAK)["pids"] == [hung.pid]
    assert result.select("coverage", reason="bpf", remedy=bool), result


def test_a_leak_on_glibc_2_12_is_only_suspected(target, check, libc):
    racer = libc("2.12").compile("force_init_race", "-fno-builtin", PROGRAMS / "bump_allocator.c")
    only_finding(check(target([racer, "unfinished"], WAITS["unfinished"]), "--min-age", "0s"), LEAK,
                 "suspected")


@pytest.mark.parametrize("version", ["2.17", "2.31", "2.34", "2.36", "2.39", "2.41"])
def test_an_unlock_without_a_lock(target, program, watch, libc, version):
    racer = target(program("force_init_race unpaired", libc(version, stripped=True)), AT_THE_GATE, gated=True)
    watcher = watch("--pid", racer.pid)
    racer.open_gate().settle("pause")
    finding = watcher.wait_for("finding", kind=UNPAIRED)
    counts_forks = version == "2.17"
    assert {("fork-lock", True), ("fork-unlock", counts_forks)} <= set(steps(finding))
    assert ("next fork will leak" in finding["summary"]) == counts_forks
    assert {found["id"] for found in watcher.stop().findings} == {finding["id"]}


def test_a_clean_exit_after_an_unpaired_unlock_is_no_crash(hangsnoop, program, libc, tmp_path):
    old = libc("2.17", stripped=True)
    result = hangsnoop("watch", "--json", "--evidence-dir", tmp_path, "--libc", old.path, "--",
                       *program("force_init_race exits", old))
    finding = only_finding(result, UNPAIRED, "risk")
    assert finding["summary"].endswith("ran fork's unlock without its lock, and then exited with status 0")
    assert (finding["timeline"][-1]["exit_status"], finding["notes"]) == (0, [])
    replayed = only_finding(hangsnoop("report", "--json", *tmp_path.glob("*.json")), UNPAIRED, "risk")
    assert replayed["summary"] == finding["summary"]


@pytest.mark.parametrize("version, ending", [("2.17", signal.SIGSEGV), ("2.31", signal.SIGTERM)])
def test_a_death_after_an_unpaired_unlock_is_reported(target, program, watch, hangsnoop, libc, tmp_path,
                                                      version, ending):
    racer = target(program("force_init_race unpaired", libc(version, stripped=True)), AT_THE_GATE, gated=True)
    resource.prlimit(racer.pid, resource.RLIMIT_CORE, (0, 0))
    watcher = watch("--pid", racer.pid, "--evidence-dir", tmp_path / "saved")
    racer.open_gate().settle("pause")
    alive = watcher.wait_for("finding", kind=UNPAIRED)
    racer.command.send_signal(ending)
    watcher.wait_for("resolved", id=alive["id"], reason="exited")
    _, dead = watcher.stop().findings
    assert (dead["id"], dead["fingerprint"]) == (alive["id"], alive["fingerprint"])
    assert dead["summary"].endswith(f"and then was killed by {ending.name}")
    assert {"event": "process-exit", "signal": ending}.items() <= dead["timeline"][-1].items()
    assert ("why --core" in " ".join(dead["notes"])) == (ending == signal.SIGSEGV)
    replayed = hangsnoop("report", *(tmp_path / "saved").glob("*.json")).stdout
    assert f"was killed by {ending.name}" in replayed and "will leak" not in replayed


def test_a_second_initialisation_without_a_fork_is_a_risk(race, watch):
    racer = race("twice", gated=True)
    watcher = watch("--pid", racer.pid)
    racer.open_gate().settle("pause")
    finding = watcher.wait_for("finding", kind="malloc-init-race", certainty="risk")
    assert steps(finding) == [("malloc-init", False)] * 2
    assert {found["id"] for found in watcher.stop().findings} == {finding["id"]}


def test_a_fork_across_the_only_initialisation_makes_the_next_one_leak(target, program, watch, check, libc):
    old = libc("2.17", stripped=True)
    racer = target(program("force_init_race miscounted", old), AT_THE_GATE, gated=True)
    watcher = watch("--pid", racer.pid)
    racer.open_gate().settle("futex*2")
    finding = watcher.wait_for("finding", kind=LEAK, certainty="proven", pids=[racer.pid])
    assert steps(finding) == [("fork-lock", True), ("malloc-init", False), ("fork-unlock", True),
                              ("fork-lock", False), ("fork-unlock", True)]
    assert (finding["since"], finding["since_is_lower_bound"]) == (finding["timeline"][-1]["time"], False)
    assert {found["id"] for found in watcher.stop().findings} == {only_finding(check(racer), LEAK)["id"]}


@newer_libcs
def test_probes_see_each_fork_of_a_stripped_libc(hangsnoop, program, libc, version):
    private = libc(version, stripped=True)
    result = hangsnoop("watch", "--json", "--events", "--libc", private.path, "--",
                       *program("fork_loop 2 3", private))
    assert_clean(result)
    counts = [len(result.select("event", event=event, skipped=False))
              for event in ("malloc-init", "fork-lock", "fork-unlock")]
    assert counts == [1, 6, 6], result


@pytest.mark.parametrize("line", ["force_init_race fixed", "fork_loop 64 20"])
def test_watch_finds_nothing_in_healthy_forks(hangsnoop, program, incident_libc, line):
    result = hangsnoop("watch", "--json", "--libc", incident_libc.path, "--", *program(line, incident_libc))
    assert_clean(result)
    assert result.records[-1]["command_status"] == 0


def test_check_finds_nothing_while_64_threads_fork(target, program, check, incident_libc):
    busy = target(program("fork_loop", incident_libc))
    busy.command.wait_for_text("forking")
    for _ in range(5):
        assert_clean(check(busy))


@pytest.fixture
def race_freely(watch, program, incident_libc, tmp_path, wait_until):
    """Returns the watcher, and the runs that were left behind; they live until the test ends."""
    def run_many(runs, line):
        report = tmp_path / "left"
        report.unlink(missing_ok=True)
        watcher = watch("--libc", incident_libc.path, "--", *program(f"run_many {runs}", incident_libc),
                        report, *program(line, incident_libc), env={"GATE": str(tmp_path / "gate")})
        wait_until(lambda: report.exists() or watcher.status is not None, timeout=600)
        assert report.exists(), watcher
        return watcher, [int(pid) for pid in report.read_text().split()]

    return run_many


@pytest.mark.unsanitized
def test_every_hang_in_unforced_runs_is_named(race_freely):
    """About one run in a hundred hangs, but that rate varies severalfold."""
    for runs in sweep.size([500, 4000], [4000]):
        watcher, left = race_freely(runs, "natural_init_race")
        if left:
            break
        watcher.stop()
    assert left, "no run hung, so nothing was tested"
    for pid in left:
        settle(pid, f"futex*{len(threads_of(pid))}")
        assert sleepers(pid)
        watcher.wait_for("finding", kind=LEAK, certainty="proven", pids=lambda pids: pid in pids)
    watcher.stop()
    # A run can also leak or race, and end all the same. Nothing else can happen to it.
    assert {found["kind"] for found in watcher.findings} <= {LEAK, "malloc-init-race", UNPAIRED}
    last_words = {found["pids"][0]: found["summary"] for found in watcher.select("finding", kind=UNPAIRED)}
    assert all(pid in left or ", and then " in summary for pid, summary in last_words.items()), last_words
    assert watcher.records[-1]["events_lost"] == 0


@pytest.mark.unsanitized
def test_nothing_is_found_when_main_trims_first(race_freely, tmp_path):
    watcher, left = race_freely(sweep.size(400, 1000), "natural_init_race fixed")
    (tmp_path / "gate").touch()
    assert left == []
    assert_clean(watcher.wait())
