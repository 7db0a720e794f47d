"""Cycles through sockets, the clients of a deadlocked server, and idle connections that look like both."""
import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from errno import EIO

import pytest

from support import HANGSNOOP
from support.hangs import WAITS, assert_clean, assert_found_or_blind, nodes_of, only_finding, unblock

CALLS = {"connect": 42, "send": 44, "recv": 45, "accept": 288}
CYCLES = {
    **{f"both_send {transport}": "send*2"
       for transport in ("tcp", "tcp6", "unix", "seqpacket", "datagram", "veth", "shared-path")},
    **{f"both_receive {transport}": "recv*2"
       for transport in ("tcp", "pair", "datagram", "veth", "shared-path")},
    "both_poll tcp": "select*2",
    "unread_child pair": "wait send",
    "with_pipe tcp": "read recv",
    "with_lock unix": "flock recv",
    **{f"never_accepts {transport}": "wait recv" for transport in ("tcp", "unix", "veth", "shared-path")},
    "full_backlog unix": "wait connect",
    "full_backlog shared-path": "wait connect",
}
HEALTHY = {
    "receive_timeout tcp": "recv*2",
    "send_timeout unix": "send*2",
    "polling_server tcp": "select recv",
    "threaded_server tcp": "accept futex recv*6",
    "threaded_server unix": "accept futex recv*6",
    "reader_threads pair": "sleep*2 recv*2",
    "signalled_master pair": "pause recv",
    "reloading_daemon unix": "recv*2",
    "idle_event_loop": "epoll",
    "passed_on pair": "sleep recv*2",
    "remote_peers": "connect*3 recv sleep",
}


def by_number(waits):
    return re.sub("|".join(CALLS), lambda name: WAITS.get(CALLS[name[0]], str(CALLS[name[0]])), waits)


@pytest.fixture
def blocked(target, program):
    return lambda line, waits=None: target(program(f"socket_waits.py {line}"),
                                           by_number(waits or {**CYCLES, **HEALTHY}[line]))


@pytest.fixture
def once_still(wait_until):
    """The first result with a finding. TCP goes on sending for a moment after both ends have blocked."""
    return lambda scan: wait_until(lambda: (result := scan()).findings and result, timeout=30, interval=0.3)


def peers_in(path):
    return [awaited["peer"] for process in json.loads(path.read_text())["processes"]
            for thread in process["threads"] for awaited in thread.get("awaited", []) if "peer" in awaited]


@pytest.mark.parametrize("line", CYCLES)
def test_a_cycle_is_proven_and_replays(blocked, check, hangsnoop, once_still, wait_until, tmp_path, line):
    hung, saved = blocked(line), tmp_path / "evidence.json"
    finding = only_finding(once_still(lambda: check(hung, "--evidence", saved)), "lock-cycle")
    assert finding["pids"] == sorted(hung.pids) and nodes_of(finding, type="socket")
    assert only_finding(hangsnoop("report", "--json", saved), "lock-cycle")["chain"] == finding["chain"]
    unblock(finding, hung)
    wait_until(lambda: not check(hung).findings)


@pytest.mark.parametrize("line", HEALTHY)
def test_an_idle_connection_is_no_finding(blocked, check, line):
    assert_clean(check(blocked(line), "--min-age", "0s"))


@pytest.mark.parametrize("transport", ["tcp", "unix"])
def test_the_clients_of_a_deadlocked_server_are_its_victims(blocked, check, transport):
    hung = blocked(f"deadlocked_server {transport}", "futex*2 sleep*2 recv*2")
    finding = only_finding(check(hung), "lock-cycle")
    assert finding["pids"] == sorted(hung.pids)
    assert sorted("not been accepted" in link["why"] for link in finding["chain"]
                  if link["from"]["type"] == "socket") == [False, True]


def test_a_client_that_is_still_served_is_no_victim(blocked, check):
    hung = blocked("deadlocked_handlers tcp", "futex*2 accept recv*3")
    assert only_finding(check(hung), "lock-cycle")["pids"] == sorted(hung.pids[:2])


def test_a_client_alone_leads_to_its_deadlocked_server(blocked, hangsnoop):
    hung = blocked("deadlocked_server unix", "futex*2 sleep*2 recv*2")
    assert hung.pid in only_finding(hangsnoop("check", "--json", "--pid", hung.pids[1]), "lock-cycle")["pids"]


def test_a_heartbeat_only_lowers_the_certainty(blocked, check, once_still):
    hung = blocked("both_send_with_heartbeats tcp", "send*2 sleep*2")
    only_finding(once_still(lambda: check(hung, "--min-age", "0s")), "lock-cycle", "suspected")


def test_a_wide_poll_is_read_after_a_stop(blocked, hangsnoop):
    """It then shows as restart_syscall."""
    server = blocked("wide_poll tcp", "poll")
    os.kill(server.pid, signal.SIGSTOP)
    server.settle("stopped")
    os.kill(server.pid, signal.SIGCONT)
    result = hangsnoop("why", "--json", server.settle("restart").pid)
    assert result.select("wait", state="idle", summary=lambda text: "clients on port" in text), result


def test_evidence_leaves_out_the_sockets_that_nothing_awaits(blocked, check, tmp_path):
    saved = tmp_path / "evidence.json"
    only_finding(check(blocked("among_spare_sockets pair", "recv*2"), "--evidence", saved), "lock-cycle")
    assert 2 <= saved.read_text().count('"kind":"socket"') <= 4


@pytest.mark.unsanitized
def test_watch_reads_the_tables_once_for_idle_connections(blocked, program, run):
    idle = blocked("threaded_server tcp")

    def calls_on_sockets(*command):
        result = run([*program("fail_call"), 0, EIO, "sockets", HANGSNOOP, *command, "--min-age", "0s",
                      "--pid", idle.pid])
        assert result.status == 0, result
        return int(re.search(r"fail_call: (\d+) calls", result.stderr)[1])

    # The waits may come of age in two scans, out of about ten.
    most = 2 * calls_on_sockets("check")
    assert 0 < calls_on_sockets("watch", "--probes", "off", "--duration", "2s") <= most


def test_watch_reports_a_cycle_and_its_end(blocked, watch):
    hung = blocked("both_send tcp")
    watcher = watch("--probes", "off", "--pid", hung.pid)
    finding = watcher.wait_for("finding", kind="lock-cycle", certainty="proven")
    unblock(finding, hung)
    watcher.wait_for("resolved", id=finding["id"])


def test_without_root_a_cycle_is_suspected(program, unprivileged):
    """A socket's timeout cannot be seen without BPF."""
    python, script = program("socket_waits.py")
    result = unprivileged("run", "--json", "--min-age", "0s", "--deadline", "3s", "--", python, "-c",
                          script.read_text(), "both_send", "tcp")
    records = [json.loads(line) for line in result.stderr.splitlines() if line.startswith("{")]
    assert [(record["kind"], record["certainty"]) for record in records if record["type"] == "finding"] == [
        ("lock-cycle", "suspected")], result


def test_redaction_hides_addresses_and_keeps_ports(blocked, check, tmp_path):
    waiting, plain, hidden = blocked("remote_peers"), tmp_path / "plain.json", tmp_path / "hidden.json"
    check(waiting, "--evidence", plain)
    check(waiting, "--evidence", hidden, "--redact")
    near, *far = peers_in(plain)
    assert [(peer["address"], peer["state"], "is_local" in peer) for peer in far] == [
        (f"192.0.2.{end}", "connecting", False) for end in ("77:5432", "77:80", "78:80")]
    assert [peer["address"] for peer in peers_in(hidden)] == [
        near["address"], "ADDRESS-1:5432", "ADDRESS-1:80", "ADDRESS-2:80"]
    assert near["address"].startswith("127.0.0.1:") and "192.0.2" not in hidden.read_text()


@pytest.mark.unsanitized
@pytest.mark.parametrize("line", ["both_receive veth", "never_accepts shared-path"])
def test_no_failed_call_on_a_socket_turns_a_finding_into_silence(blocked, program, run, line):
    hung, injector = blocked(line), program("fail_call")

    def check_failing(number):
        return run([*injector, number, EIO, "sockets", HANGSNOOP, "check", "--json", "--pid", hung.pid])

    unharmed = check_failing(0)
    only_finding(unharmed, "lock-cycle")
    calls = int(re.search(r"fail_call: (\d+) calls", unharmed.stderr)[1])
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(check_failing, range(1, calls + 1)))
    for result in results:
        assert_found_or_blind(result)
    assert any(result.select("coverage", blind=True) for result in results)
