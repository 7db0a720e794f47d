"""Threads that poll or spin: what they are seen to repeat, and the forked child that spins on a lock."""
import json
import re

import pytest

from support import HANGSNOOP
from support.hangs import assert_clean, functions, only_finding

TELL_HABITS = HANGSNOOP.parent / "tests/tools/tell_habits"
RATE = r"(?:[\d,]+ times a second|every second|every \d+ seconds|once in [\d.]+s)"
UNTRACED = "system calls were not traced"


@pytest.fixture
def keeping(target, program):
    """keeping("sqlite") is tests/programs/habits.py in that habit. A line with a blank is a script."""
    def start(habit, under=()):
        started = target([*under, *(["sh", "-c", f"echo ready; {habit}"] if " " in habit
                                    else program(f"habits.py {habit}"))])
        started.command.wait_for_text("ready")
        return started

    return start


@pytest.fixture
def child(target, program, wait_until):
    """child("yield") is the parent in tests/programs/fork_and_spin.c, and its child's pid."""
    def start(mode):
        parent = target(program(f"fork_and_spin {mode}"))
        return parent, int(wait_until(lambda: parent.command.stdout))

    return start


@pytest.fixture
def habit(run):
    """habit(pid) is the kind, the phrase and the note of that process's first thread."""
    def tell(pid, under=()):
        result = run([*under, TELL_HABITS, pid])
        assert result.status == 0, result
        return result.stdout.split("\n")[0].split("\t")[1:]

    return tell


@pytest.mark.parametrize("doing, kind, phrase", [
    ("reopens_lock", "polls", "tries the lock on {folder}/lock RATE"),
    ("closed_socket", "spins", r"reads the connection to 127.0.0.1:\d+ RATE, and each time gets end of file"),
    ("full_pipe", "polls", r"writes to pipe \d+ RATE, and each time there is no room"),
    ("refused", "polls", r"connects to 127.0.0.1:\d+ RATE, and each time is refused"),
    ("child", "polls", r"checks RATE whether pid \d+ has ended"),
    ("until test -e x; do sleep .05; done", "polls", "looks for {folder}/x RATE, and it is not there"),
    ("exec 9>x; flock 9; until flock -n x true; do sleep .05; done", "polls",
     "keeps running flock, which tries the lock on {folder}/x RATE"),
    ("until grep -q x /dev/null; do sleep .05; done", "polls", "runs grep RATE, and each time it fails"),
    ("takes_lock", "ticks", "wakes RATE, and sleeps again"),
    ("heartbeat", "ticks", "wakes RATE, and sleeps again"),
    ("event_loop", "ticks", "wakes RATE, and sleeps again"),
    ("busy_server", "works", "works.*, and moves .* a second"),
    ("computes", "works", "computes.*"),
    ("exec dd if=/dev/zero of=/dev/null bs=1", "works", "works, and moves .* a second"),
    ("while cat /dev/null; do :; done", "works", "runs one command after another, such as cat"),
])
def test_a_habit_is_told(keeping, habit, tmp_path, doing, kind, phrase):
    told, wanted = habit(keeping(doing).pid), phrase.format(folder=tmp_path).replace("RATE", RATE)
    assert told[0] == kind and re.fullmatch(wanted, told[1]), told


def test_a_loop_with_no_system_call_is_placed_by_its_samples(child, habit):
    assert habit(child("pure")[1]) == ["spins", "runs in by_pure and makes no system call", ""]


@pytest.mark.parametrize("doing, kind, phrase", [
    ("sqlite", "polls", "probably tries the lock on .*/database RATE"),
    ("closed_socket", "spins", "reads RATE, and moves no data"),
    ("heartbeat", "ticks", "wakes RATE, and sleeps again"),
    ("until test -e x; do sleep .2; done", "ticks", "runs sleep RATE"),
    ("exec dd if=/dev/zero of=/dev/null", "works", "works, and moves .* a second"),
])
def test_proc_alone_tells_less_and_says_so(keeping, habit, program, doing, kind, phrase):
    told = habit(keeping(doing).pid, under=program("without_bpf"))
    assert told[0] == kind and re.fullmatch(phrase.replace("RATE", RATE), told[1]), told
    assert (UNTRACED in told[2]) == (kind != "works"), told


def test_a_thread_that_cannot_be_sampled_is_not_judged(child, habit, program):
    assert habit(child("pure")[1], under=program("without_bpf"))[:2] == ["unknown", "runs"]


def test_a_polled_lock_leads_to_its_holder_and_replays(keeping, hangsnoop, tmp_path):
    poller = keeping("sqlite")
    live = hangsnoop("why", "--json", "--evidence", tmp_path / "saved.json", poller.pid).select("wait")[0]
    assert (live["state"], live["cause"]["type"]) == ("polling", "holder"), live
    assert live["cause"]["node"]["pid"] == poller.pids[1]
    assert f"tries the lock on {tmp_path}/database" in live["summary"]
    replayed = hangsnoop("report", "--why", "--json", tmp_path / "saved.json").select("wait")[0]
    assert [replayed[key] for key in ("summary", "chain")] == [live[key] for key in ("summary", "chain")]


def observed(evidence):
    return [activity for process in json.loads(evidence.read_text())["processes"]
            for activity in process.get("activities", {}).get("of_threads", [])]


@pytest.mark.parametrize("doing", ["full_pipe", "heartbeat"])
def test_no_buffer_reaches_the_evidence(keeping, hangsnoop, tmp_path, doing):
    saved = tmp_path / "saved.json"
    hangsnoop("why", "--evidence", saved, keeping(doing).pid)
    assert "write" in [call["name"] for call in observed(saved)[0]["calls"]]
    assert "contents-of" not in saved.read_text()


def test_a_tried_address_is_redacted(keeping, hangsnoop, tmp_path):
    poller = keeping("unreachable", under=["unshare", "--net"])
    assert "connects to 192.0.2.7:5432" in hangsnoop("why", poller.pid).stdout
    result = hangsnoop("why", "--redact", "--evidence", tmp_path / "saved.json", poller.pid)
    assert "connects to" in result.stdout
    assert "192.0.2.7" not in result.stdout + (tmp_path / "saved.json").read_text()


def test_observe_0_observes_nothing(keeping, hangsnoop, tmp_path):
    result = hangsnoop("why", "--observe", "0", "--evidence", tmp_path / "saved.json",
                       keeping("closed_socket").pid)
    assert "not observed" in result.stdout and observed(tmp_path / "saved.json") == [], result


@pytest.fixture
def aged_child(child, wait_until):
    """As `child`, once the child is old enough to be sampled."""
    def start(mode):
        parent, pid = child(mode)
        began = int(open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[19]) / 100
        wait_until(lambda: float(open("/proc/uptime").read().split()[0]) > began + 0.6)
        return parent, pid

    return start


@pytest.mark.parametrize("mode", ["pthread", "pure", "yield", "nap", "futex", "trylock"])
def test_a_child_that_spins_on_an_inherited_lock_is_suspected(aged_child, check, hangsnoop, tmp_path, mode):
    parent, pid = aged_child(mode)
    finding = only_finding(check(parent, "--min-age", "0.5s", "--evidence", tmp_path / "saved.json"),
                           "inherited-lock", "suspected")
    assert f"by_{mode}" in functions(finding) and finding["unblock"].startswith(f"kill -KILL {pid}")
    assert hangsnoop("report", "--json", tmp_path / "saved.json").findings[0]["id"] == finding["id"]


@pytest.mark.parametrize("mode", ["compute", "flag", "tick", "count", "check", "shared"])
def test_a_child_that_only_looks_alike_is_no_finding(aged_child, check, mode):
    assert_clean(check(aged_child(mode)[0], "--min-age", "0.5s"))


def test_watch_finds_a_spinning_child(child, watch):
    parent, pid = child("yield")
    finding = watch("--pid", parent.pid, "--probes", "off", "--min-age", "1s").wait_for("finding")
    assert finding["kind"] == "inherited-lock" and pid in finding["pids"], finding
