"""The hangs that are no cycle, each with the healthy programs that look like it."""
import os
import re
import signal
import time

import pytest

from support.answers import ASKS, PYTHON, datagrams, pair, shell, story, until
from support.hangs import assert_clean, only_finding, unblock

AGE = ("--min-age", "300ms")
STOP = "os.kill(os.getpid(), signal.SIGSTOP)"
TAKES = "link = listener.accept()[0]"
PROMPT = """
import os, pty, sys
if not pty.fork()[0]:
    os.execvp("flock", ["flock", "lock", "sh", "-c", "read answer"])
os.wait()
"""
DOMAINS = pytest.mark.parametrize("domain", ["tcp", "unix"])


@pytest.fixture
def stall(check):
    """stall(target, kind) is the only finding, once the wait is old enough."""
    return lambda subject, kind: only_finding(
        until(lambda: check(subject, *AGE), lambda result: result.findings), kind, "suspected")


@pytest.fixture
def assert_quiet(check, hangsnoop):
    def look(subject):
        assert_clean(hangsnoop("watch", "--json", "-p", subject.pid, "--duration", "900ms",
                               "--probes", "off", *AGE))
        assert_clean(check(subject, *AGE))
        assert subject.command.status is None, subject.command

    return look


def test_all_waiters_of_a_stopped_holder_are_one_finding(target, stall, check):
    holder = target(["flock", "lock", "sleep", "9999"], "wait sleep")
    os.killpg(holder.pid, signal.SIGSTOP)
    queue = target(shell("for i in 1 2 3 4 5; do flock lock true & done; wait"), "wait flock*5")
    finding = stall(queue, "stopped-holder")
    assert set(queue.pids) < set(finding["pids"]) and finding["ends"] == "never"
    assert finding["unblock"].startswith("kill -CONT {} {} ".format(*sorted(holder.pids)))
    assert_clean(check(queue, "--min-age", "1h"))


@pytest.mark.parametrize("script, waits", [("seq 999999 | sh -c 'kill -STOP $$; cat'", "wait write stopped"),
                                           ("sh -c 'kill -STOP $$' | cat", "wait read stopped")])
def test_a_pipe_to_a_stopped_process(target, stall, script, waits):
    pipeline = target(shell(f"{script} >/dev/null"), waits)
    unblock(stall(pipeline, "stopped-holder"), pipeline)
    assert pipeline.command.wait().status == 0


@DOMAINS
@pytest.mark.parametrize("client", [ASKS, f"client.settimeout(3600); {ASKS}"], ids=["blocks", "polls"])
def test_a_socket_to_a_stopped_server(target, stall, domain, client):
    both = target(pair(f"{STOP}; {TAKES}; link.send(link.recv(9))", client, domain))
    unblock(stall(both, "stopped-holder"), both)
    assert both.command.wait().status == 0


@pytest.mark.parametrize("argv, waits", [
    (shell("sh -c 'kill -STOP $$'"), "wait stopped"),
    (shell("{ sh -c 'kill -STOP $$' & exec sleep 9999; } | cat"), "wait sleep stopped read"),
    ([*PYTHON, f"import os, signal, subprocess\nworker = subprocess.Popen('cat', stdin=-1)\n{STOP}"],
     "stopped read"),
    (pair(f"{TAKES}; link.send(b'hello'); link.recv(1)", STOP, "tcp"), "stopped 45"),
], ids=["a job", "one of two writers", "the parent of an idle worker", "an idle client"])
def test_what_is_stopped_and_holds_nobody_up(target, assert_quiet, argv, waits):
    assert_quiet(target(argv, waits))


@pytest.mark.parametrize("argv, advice", [
    (shell("sh -c 'sleep 9999 & echo $! >daemon' | cat"), ">/dev/null"),
    ([*PYTHON, "import os; os.popen('setsid sleep 9999 & echo $! >daemon').read()"], ">/dev/null"),
    (shell("flock lock sh -c 'sleep 9999 & echo $! >daemon'; flock lock true"), "flock -o"),
    (shell("(flock 9; tail -f /dev/null & echo $! >daemon) 9>lock; flock lock true"), "9>&-"),
], ids=["pipeline", "captured output", "flock", "flock in a shell"])
def test_a_descriptor_that_a_daemon_has_kept(target, stall, tmp_path, argv, advice):
    waiter = target(argv)
    finding = stall(waiter, "leaked-descriptor")
    daemon = int((tmp_path / "daemon").read_text())
    assert re.match(rf"kill (-KILL )?{daemon} ", finding["unblock"]) and advice in finding["fix"]
    os.kill(daemon, signal.SIGTERM)
    assert waiter.command.wait().status == 0


def test_a_daemon_and_its_logger_are_no_leak(target, run, check, tmp_path):
    run(["sh", "-c", "sleep 9999 2>&1 </dev/null | cat >/dev/null 2>&1 & echo $! >logger"], cwd=tmp_path)
    logger = target(["true"])
    logger.pid = int((tmp_path / "logger").read_text())
    assert_clean(check(logger.settle("read"), "--min-age", "0s"))


@pytest.mark.parametrize("holder", ["exec flock -F lock sleep 9999", "exec 9>lock; flock 9; sleep 9999; :"])
def test_an_orphan_that_took_the_lock_itself_is_no_leak(target, run, check, tmp_path, wait_until, holder):
    run(["sh", "-c", f"sh -c '{holder}' >/dev/null 2>&1 &"], cwd=tmp_path)
    wait_until(lambda: run(["flock", "-n", "lock", "true"], cwd=tmp_path).status)
    assert_clean(check(target(["flock", "lock", "true"], "flock"), "--min-age", "0s"))


@DOMAINS
@pytest.mark.parametrize("server, client", [("pass", ASKS), (TAKES, ASKS),
                                            (TAKES, "client.sendall(bytes(1 << 26))")],
                         ids=["unaccepted", "unread", "full"])
def test_a_peer_that_takes_nothing(target, stall, domain, server, client):
    both = target(pair(f"{server}; time.sleep(9999)", client, domain))
    finding = stall(both, "peer-stalled")
    assert finding["pids"] == sorted(both.pids) and finding["summary"].startswith(f"pid {both.pids[1]} ")
    unblock(finding, both)
    both.command.wait()


@DOMAINS
@pytest.mark.parametrize("server, client", [
    (f"{TAKES}; link.recv(9); time.sleep(9999)", ASKS),
    (f"{TAKES}; link.send(b'welcome'); link.recv(1)", "time.sleep(9999)"),
    (f"{TAKES}\n    while link.recv(4096): time.sleep(0.05)", "client.sendall(bytes(1 << 26))"),
], ids=["a slow answer", "an idle client", "a slow reader"])
def test_a_slow_or_idle_connection(target, assert_quiet, domain, server, client):
    assert_quiet(target(pair(server, client, domain)))


@pytest.mark.parametrize("address", ["log", "\0log"], ids=["file", "abstract"])
@pytest.mark.parametrize("send", ["sendto(b'line', address)", "sendmsg([b'line'], [], 0, address)"],
                         ids=["sendto", "sendmsg"])
def test_datagrams_to_a_stopped_logger(target, stall, address, send):
    both = target(["unshare", "--net", *datagrams(f"{STOP}; [server.recv(9) for _ in range(2000)]",
                                                  f"for _ in range(2000): client.{send}", address)])
    finding = stall(both, "stopped-holder")
    assert "log leads to pid" in story(finding) and "has left datagrams unread" in story(finding)
    unblock(finding, both)
    assert both.command.wait().status == 0


def test_a_logger_that_reads_slowly(target, assert_quiet):
    """Each sender waits long for its turn, and every datagram has the same size."""
    assert_quiet(target(datagrams("while server.recv(9): time.sleep(0.02)",
                                  "for _ in range(6): os.fork()\nwhile True: client.sendto(b'line', address)",
                                  "log")))


def test_a_lock_queue_behind_a_client_of_a_mute_server_is_one_finding(target, stall):
    both = target(pair(f"{TAKES}; time.sleep(9999)",
                       f"import fcntl; fcntl.flock(lock := open('lock', 'w'), fcntl.LOCK_EX); {ASKS}", "tcp"),
                  "45 sleep")
    queue = target(shell("for i in 1 2 3; do flock lock true & done; wait"), "wait flock*3")
    assert stall(queue, "peer-stalled")["pids"] == sorted(both.pids + queue.pids)


def test_a_prompt_that_holds_up_a_lock(target, stall, assert_quiet):
    asking = target([*PYTHON, PROMPT], "wait*2 read")
    assert_quiet(asking)
    waiter = target(["flock", "lock", "true"], "flock")
    finding = stall(waiter, "unanswered-prompt")
    assert "waits for input on terminal /dev/pts/" in story(finding)
    unblock(finding, asking)
    assert waiter.command.wait().status == 0


def test_watch_reports_a_stall_once_and_then_its_end(target, watch, check):
    holder = target(["flock", "-F", "lock", "sleep", "9999"], "sleep")
    waiter = target(["flock", "lock", "true"], "flock")
    watcher = watch("--pid", waiter.pid, "--probes", "off", *AGE)
    os.kill(holder.pid, signal.SIGSTOP)
    finding = watcher.wait_for("finding", kind="stopped-holder")
    assert check(waiter, *AGE).findings[0]["id"] == finding["id"]
    time.sleep(1)
    os.kill(holder.pid, signal.SIGCONT)
    watcher.wait_for("resolved", id=finding["id"], reason="recovered")
    assert len(watcher.stop().findings) == 1


def test_a_stall_is_found_without_bpf(target, run, without_bpf):
    target(["flock", "-F", "lock", "sh", "-c", "kill -STOP $$"], "stopped")
    waiter = target(["flock", "lock", "true"], "flock")
    result = run([*without_bpf, "check", "--json", "--pid", waiter.pid, *AGE])
    assert only_finding(result, "stopped-holder", "suspected")["since_is_lower_bound"]
