"""A thread that only ticks or idles lowers a hang to `suspected`. Its healthy look-alikes stay quiet."""
import re
import subprocess
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from support.hangs import assert_clean, functions, nodes_of, only_finding, sleepers, unblock

# `waits` leaves out the threads that only sleep, and the bystanders. `fix` is a part of the advice.
Hang = namedtuple("Hang", "waits kind fix")
HANGS = {
    "unread": Hang("wait write", "lock-cycle", "read the child's output"),
    "unread_after_a_line": Hang("wait write", "lock-cycle", "read the child's output"),
    "unclosed": Hang("wait read", "lock-cycle", "close its write end"),
    "both_read": Hang("epoll read", "lock-cycle", "close its write end"),
    "both_send": Hang("44 44", "lock-cycle", "receive while sending"),
    "both_receive": Hang("45 45", "lock-cycle", "each side waits for the other to send"),
    "helper_relocks": Hang("wait flock", "lock-cycle", "pass down the descriptor"),
    "crossed_words": Hang("futex futex futex", "lock-cycle", "in one order"),
    "upgrade": Hang("futex futex", "self-deadlock", "cannot be upgraded"),
    "upgrade_in_handler": Hang("futex futex", "self-deadlock", "signal handler"),
    "read_twice": Hang("futex futex", "self-deadlock", "prefers writers"),
}
HEALTHY = {
    "coprocess": "read read",
    "fed_coprocess": "read read",
    "serving_coprocess": "wait read 43",
    "connection": "45 45",
    "slow_consumer": "wait write",
    "slow_reader": "futex",
    "convoy": "futex futex",
    "busy_holder": "futex futex",
    "shared_queue": "futex futex",
    "slow_initialiser": "futex",
    "idle_worker": "wait read",
}
NOW = ["--min-age", "0s"]


def is_bystander(tid):
    return Path(f"/proc/{tid}/comm").read_text() == "extra\n"


@pytest.fixture
def shape(target, program, wait_until, tmp_path):
    """Starts a shape of bystander.c, and returns once these waits have lasted from one look to the next."""
    def start_shape(line, waits, on=None, stripped=False):
        argv = program(f"bystander {line}", on)
        if stripped:
            subprocess.run(["strip", "-o", tmp_path / "stripped", argv[0]], check=True)
            argv[0] = tmp_path / "stripped"
        started, looks = target(argv), [{}]

        def is_at_rest():
            looks[:] = looks[-1], sleepers(started.pid)
            lasting = Counter(look[0] for tid, look in looks[1].items()
                              if looks[0].get(tid) == look and not is_bystander(tid))
            return not Counter(waits.split()) - lasting

        wait_until(is_at_rest, interval=0.06)
        return started

    return start_shape


@pytest.fixture
def find(check, wait_until):
    """A check that has found something. On a loaded machine, every look of one can catch a thread awake."""
    def check_until_found(subject, *options):
        results = []
        wait_until(lambda: results.append(check(subject, *NOW, *options)) or results[-1].findings)
        return results[-1]

    return check_until_found


def assert_plain(finding):
    """No link leads from a process to its own thread, except the one that gives the process a node."""
    assert not [link for link in finding["chain"] if not link["victim"] and link["from"]["type"] == "process"
                and link["from"]["pid"] == link["to"].get("pid")]
    assert not re.search("held up by|rely on", " ".join(link["why"] for link in finding["chain"]))
    assert nodes_of(finding, type="process")


@pytest.mark.parametrize("company", ["heartbeat", "pool"])
@pytest.mark.parametrize("name", HANGS)
def test_a_bystander_only_lowers_a_hang(shape, find, name, company):
    expected, hung = HANGS[name], shape(f"{name} {company}", HANGS[name].waits)
    finding = only_finding(find(hung), expected.kind, "suspected")
    assert "(extra)" in " ".join(finding["notes"]) and not re.search("beat|wait_for_work", functions(finding))
    assert expected.fix in finding["fix"] and sorted(finding["pids"]) == sorted(hung.pids)
    assert_plain(finding)
    unblock(finding, hung)


@pytest.mark.parametrize("name", HANGS)
def test_the_kind_and_the_advice_are_the_same_without_one(shape, check, name):
    finding, = check(shape(name, HANGS[name].waits), *NOW).findings
    assert finding["kind"] == HANGS[name].kind and HANGS[name].fix in finding["fix"]
    assert "can still run" not in " ".join(finding["notes"])
    assert_plain(finding)


@pytest.mark.parametrize("line, waits", [("unread chatty", "wait write"), ("unclosed chatty", "wait read"),
                                         ("both_read chatty", "epoll read"),
                                         ("unread_by_worker", "wait write")])
def test_a_thread_that_does_other_io_is_a_bystander_of_an_unused_pipe(shape, find, line, waits):
    only_finding(find(shape(line, waits)), "lock-cycle", "suspected")


@pytest.mark.parametrize("company", ["", "heartbeat"])
@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_look_alike_is_no_finding(shape, check, name, company):
    assert_clean(check(shape(f"{name} {company}", HEALTHY[name]), *NOW))


def test_a_slow_receiver_is_no_cycle(shape, check):
    result = check(shape("slow_receiver heartbeat", "wait 44"), *NOW)
    assert result.select("summary", complete=True) and not result.select("finding", kind="lock-cycle"), result


@pytest.mark.parametrize("name, kinds", [("slow_reader", []), ("convoy", []), ("upgrade", ["self-deadlock"]),
                                         ("crossed_words", ["lock-cycle"])])
def test_holders_are_told_from_bystanders_without_symbols(shape, check, find, name, kinds):
    waits = HANGS[name].waits if kinds else HEALTHY[name]
    started = shape(f"{name} heartbeat", waits, stripped=True)
    result = find(started) if kinds else check(started, *NOW)
    assert [found["kind"] for found in result.findings] == kinds, result
    assert result.select("summary", complete=True), result


def test_a_hang_with_a_bystander_waits_for_its_age(shape, check):
    assert_clean(check(shape("unread heartbeat", "wait write"), "--min-age", "1h"))


def test_why_gives_the_cycle_before_it_is_old_enough_for_a_finding(shape, hangsnoop, wait_until):
    hung = shape("unread pool", "wait write")

    def cause():
        result = hangsnoop("why", "--json", "--min-age", "1h", "--observe", "0", hung.pid)
        assert not result.findings, result
        return result.select("wait")[0]["cause"]["type"]

    wait_until(lambda: cause() == "cycle")


def test_it_is_found_from_the_child_and_without_bpf(shape, run, without_bpf):
    hung = shape("unread heartbeat", "wait write")
    result = run([*without_bpf, "check", "--json", *NOW, "--pid", hung.pids[1]])
    assert sorted(only_finding(result, "lock-cycle", "suspected")["pids"]) == sorted(hung.pids)


def test_each_lock_is_shown_with_the_thread_that_holds_it(shape, find):
    for company in ("", "heartbeat"):
        finding, = find(shape(f"crossed_words {company}", "futex futex futex")).findings
        stacks = {node["name"]: {frame["name"] for frame in node["stack"]}
                  for node in nodes_of(finding, type="thread")}
        holders = {link["from"]["name"].split()[1]: stacks[link["to"]["name"]] & {"pay", "audit"}
                   for link in finding["chain"] if link["from"]["type"] == "lock"}
        assert holders == {"accounts": {"pay"}, "journal": {"audit"}}


@pytest.mark.parametrize("version", ["2.17", "2.36", "2.41"])
@pytest.mark.parametrize("name", ["upgrade_in_handler", "read_twice"])
def test_one_rwlock_is_one_node(shape, find, libc, name, version):
    hung = shape(f"{name} heartbeat", "futex futex", libc(version, stripped=True))
    finding = only_finding(find(hung), "self-deadlock", "suspected")
    lock, = nodes_of(finding, type="lock")
    assert lock["name"].startswith("rwlock table at ") and finding["chain"][0]["from"]["tid"] == hung.pid
    assert len(nodes_of(finding, type="thread")) == 2 and "ERRORCHECK" not in finding["fix"]


@pytest.mark.parametrize("name", ["unread_after_a_line", "crossed_words", "read_twice"])
def test_watch_keeps_one_finding_and_evidence_replays_it(shape, hangsnoop, find, tmp_path, name):
    hung = shape(f"{name} heartbeat", HANGS[name].waits)
    watched = hangsnoop("watch", "--json", "--probes", "off", "--pid", hung.pid, "--duration", "2500ms", *NOW)
    checked, = find(hung, "--evidence", tmp_path / "saved.json").findings
    replayed, = hangsnoop("report", "--json", tmp_path / "saved.json").findings
    assert [found["id"] for found in watched.findings] == [checked["id"]] and not watched.select("resolved")
    assert (replayed["chain"], replayed["notes"]) == (checked["chain"], checked["notes"])


@pytest.fixture
def forked(target, program, wait_until):
    def start_forked(mode):
        started = target(program(f"fork_with_lock_held {mode}"))
        started.command.wait_for_text("forked")
        wait_until(lambda: {wait for wait, _ in sleepers(started.pid).values()} == {"futex", "pause", "wait"})
        return started

    return start_forked


@pytest.mark.parametrize("mode", ["timed", "read", "allocator"])
def test_a_forked_child_cannot_get_any_private_lock(forked, find, hangsnoop, tmp_path, mode):
    hung, saved = forked(mode), tmp_path / "saved.json"
    finding = only_finding(find(hung, "--evidence", saved), "inherited-lock", "suspected")
    assert sorted(finding["pids"]) == sorted(hung.pids) and "Python" not in finding["fix"]
    assert hangsnoop("report", "--json", saved).findings[0]["id"] == finding["id"]


@pytest.mark.parametrize("mode", ["nap", "own"])
def test_other_timed_waits_of_a_forked_child_are_no_finding(forked, check, mode):
    assert_clean(check(forked(mode), *NOW))
