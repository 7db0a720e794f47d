"""The hangs and healthy waits of tests/scenarios, many at once under one `check`."""
import functools
from collections import Counter

import pytest

import test_deadlocks
import test_healthy_waits
import test_sockets
from support import PROGRAMS, wait_until
from support.answers import until
from support.cache import call
from support.hangs import functions, nodes_of, only_finding
from support.stage import EVIDENCE
from test_deadlocks import Hang

HANGS = {**test_deadlocks.HANGS,
         **{f"socket_waits.py {line}": Hang(waits, "lock-cycle", certainty=None, through="socket")
            for line, waits in test_sockets.CYCLES.items()}}
HEALTHY = {**test_healthy_waits.WAITS,
           **{f"side_exit {mode}": waits for mode, waits in test_healthy_waits.SIDE_EXITS.items()},
           **{f"socket_waits.py {line}": waits for line, waits in test_sockets.HEALTHY.items()}}
WAITS = {**HEALTHY, **{line: hang.waits for line, hang in HANGS.items()}}
SELECTION = ["mutex_ring 2", "fork_in_localtime", "relock", "dead_owner returned", "pipe_cycle epoll",
             "file_lock_cycle posix", "socket_waits.py both_receive tcp",
             "socket_waits.py receive_timeout tcp", *(line for line in HEALTHY if ".py" not in line)]
# A group is a glibc, whether it is stripped, the start of the command that runs hangsnoop, and its programs.
GROUPS = {
    "selection": ("2.36", False, [], SELECTION),
    "rest": ("2.36", False, [], [line for line in WAITS if line not in SELECTION]),
    "without-bpf": ("2.36", False, ["without_bpf"], ["mutex_ring 2", "fork_with_mutex_held", "relock"]),
    **{version: (version, True, [], test_deadlocks.ON_EVERY_LIBC)
       for version in ("2.17", "2.28", "2.31", "2.34", "2.39", "2.41")},
}


def thread_count(waits):
    return sum(int(word.partition("*")[2] or 1) for word in waits.split())


def settle(guest, sessions):
    """Waits until each program has had all its threads asleep at two looks."""
    unsettled = [{}, {}]

    def is_still():
        threads = map(str.split, guest.run("ps -eL -o sid=,state=").stdout.splitlines())
        asleep = Counter(int(session) for session, state in threads if state in "SDT")
        unsettled.append({line: asleep[pid] for line, pid in sessions.items()
                          if asleep[pid] != thread_count(WAITS[line])})
        del unsettled[:-2]
        return not any(unsettled)

    unsettled[1] = dict(sessions)
    wait_until(is_still, what=unsettled, interval=0.5)


class Round:
    """What one `check` says of a group's programs."""

    def __init__(self, guest, libc, under, lines):
        @functools.cache
        def push(name):
            if name.endswith(".py"):
                return f"python3 {guest.push(PROGRAMS / name)}"
            return guest.push_program(libc.compile(name, *["-fopenmp"] * name.startswith("openmp")))

        self.pids = {line: guest.spawn(f"cd $(mktemp -d); exec {push(name)} {arguments}").pid
                     for line in lines for name, _, arguments in [line.partition(" ")]}
        settle(guest, self.pids)
        scope = [f"--pid={pid}" for pid in self.pids.values()]
        self.check = guest.hangsnoop("check", "--json", "--min-age=0s", "--timeout=100s", *scope,
                                     "--evidence", EVIDENCE, under=map(push, under))
        self.evidence = guest.read(EVIDENCE)
        guest.pause()

    def findings(self, line):
        return [finding for finding in self.check.findings if self.pids[line] in finding["pids"]]


@pytest.fixture(scope="module")
def rounds(guests, libc):
    @functools.cache
    def of(group):
        version, stripped, under, lines = GROUPS[group]
        return Round(guests("bookworm"), libc(version, stripped), under, lines)

    return of


def case(group, *line):
    return pytest.param(group, *line, marks=[pytest.mark.thorough] * (group != "selection"))


def each_of(table):
    return pytest.mark.parametrize("group, line", [case(group, line) for group, (*_, lines) in GROUPS.items()
                                                   for line in lines if line in table])


@each_of(HANGS)
def test_a_hang_is_explained(rounds, group, line):
    expected, findings = HANGS[line], rounds(group).findings(line)
    assert [finding["kind"] for finding in findings] == [expected.kind], rounds(group).check
    finding, = findings
    assert expected.certainty in (None, finding["certainty"]), finding
    assert not expected.through or nodes_of(finding, type=expected.through), finding
    if group in ("selection", "rest"):
        assert [name for name in expected.names.split() if name not in functions(finding)] == [], finding


@each_of(HEALTHY)
def test_a_healthy_wait_is_no_finding(rounds, group, line):
    assert rounds(group).findings(line) == []


@pytest.mark.parametrize("group", map(case, GROUPS))
def test_all_was_seen_and_x86_64_reads_the_same_from_the_evidence(rounds, hangsnoop, tmp_path, group):
    check = rounds(group).check
    gaps = {gap["reason"] for gap in check.select("coverage")}
    assert gaps == ({"bpf"} if group == "without-bpf" else set()), check.select("coverage")
    (tmp_path / "evidence.json").write_bytes(rounds(group).evidence)
    assert hangsnoop("report", "--json", tmp_path / "evidence.json").findings == check.findings != []


@pytest.mark.parametrize("source", ["bpf", pytest.param("proc", marks=pytest.mark.thorough)])
def test_a_32_bit_program(guest, libc, tmp_path, source):
    call("clang", "--target=armv7-linux-gnueabi", "-O1", "-fno-unwind-tables", "-c",
         "-o", tmp_path / "cycle.o", PROGRAMS / "arm32_pipe_cycle.c")
    call("aarch64-linux-gnu-ld", "-marmelf_linux_eabi", "-o", tmp_path / "cycle", tmp_path / "cycle.o")
    parent = guest.spawn(f"exec {guest.push(tmp_path / 'cycle')}")
    under = [guest.push_program(libc("2.36").compile("without_bpf"))] if source == "proc" else []
    result = until(lambda: guest.hangsnoop("check", "--json", "--pid", parent.pid, under=under),
                   lambda result: result.findings)
    assert nodes_of(only_finding(result, "lock-cycle"), type="pipe")
