"""`why` follows each kind of wait to its end, leads with what matters, and calls idle threads idle."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.answers import (ASKS, PYTHON, datagrams, first_answer, pair, programs, restless, shell, story,
                             until)
from support.hangs import unblock

ON_A_TERMINAL = """
import os, pty, sys
if not pty.fork()[0]:
    os.execvp(sys.argv[1], sys.argv[1:])
os.wait()
"""
# For a network namespace of the test's own: nothing answers for 192.0.2.9.
SILENT_HOST = ("ip link add near type veth peer name far; ip address add 192.0.2.1/24 dev near; "
               "ip link set near up; ip link set far up; "
               "ip neighbour add 192.0.2.9 lladdr 2:0:0:0:0:9 dev near")
WITH_SBIN = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


def test_a_queue_behind_a_stopped_holder_is_one_answer_and_its_way_out_works(target, why, tmp_path):
    holder = target(["flock", "-F", "lock", *PYTHON, "import os; os.kill(os.getpid(), 19)"], "stopped")
    queue = target(shell("for i in 1 2 3; do flock lock true & done; wait"), "wait flock*3")
    first, waiters = why(queue)().select("wait")
    assert (first["thread"]["pid"], first["state"], first["ends"]) == (queue.pid, "blocked", "never")
    assert (first["cause"]["type"], first["cause"]["node"]["pid"]) == ("stopped", holder.pid)
    assert f"the lock on {tmp_path}/lock is held by pid {holder.pid}" in story(first)
    assert (waiters["count"], waiters["finding"]) == (3, None)
    assert "flock" in [frame["name"] for frame in waiters["thread"]["stack"]]
    unblock(first, holder)
    assert queue.command.wait().status == 0


def test_a_process_that_a_debugger_has_stopped_names_the_debugger(target, why):
    traced = target([*PYTHON, "import ctypes, os, time\nif not os.fork():\n"
                              " ctypes.CDLL(None).ptrace(0, 0, 0, 0); os.kill(os.getpid(), 19)\n"
                              "time.sleep(9999)"])
    answer = first_answer(why(traced), "stopped", f"by its tracer, pid {traced.pid}")
    assert (answer["state"], answer["unblock"].split()[:2]) == ("stopped", ["kill", str(traced.pid)])


@pytest.mark.parametrize("waiter, ends", [("flock lock true", "unknown"), ("flock -w 3600 lock true", None)])
def test_a_lock_leads_out_of_the_scope_to_its_sleeping_holder(target, why, waiter, ends):
    holder = target(["flock", "lock", "sleep", "9999"], "wait sleep")
    waiting = target(waiter.split(), "flock")
    answer = first_answer(why(waiting), "holder", "holds the lock on")
    assert answer["cause"]["node"]["pid"] == holder.pid and programs(answer) == ["flock", "sleep"]
    assert not ends or answer["ends"] == ends
    unblock(answer, holder)
    assert waiting.command.wait().status == 0


def test_a_mutex_leads_to_its_sleeping_holder(target, program, why):
    slow = target(program("healthy_wait slow-holder"), gated=True)
    answer = first_answer(why(slow), "holder", "holds mutex")
    assert [link["to"]["type"] for link in answer["chain"]][-2:] == ["lock", "thread"]
    assert answer["unblock"] is None and answer["finding"] is None


@pytest.mark.parametrize("script, saying", [("sleep 9999 | cat", "has the write end of pipe"),
                                            ("seq 9999999 | sleep 9999", "does not read pipe")])
def test_a_pipe_leads_to_its_other_end(target, why, script, saying):
    answer = first_answer(why(target(shell(script))), "holder", saying)
    assert answer["cause"]["node"]["command"] == "sleep 9999"


@pytest.mark.parametrize("script, missing, mode", [("cat fifo", "writer", "w"), ("tee fifo", "reader", "r")])
def test_a_fifo_with_no_other_end(target, why, tmp_path, script, missing, mode):
    os.mkfifo(tmp_path / "fifo")
    opener = target(script.split(), "257")
    first_answer(why(opener), "no-waker", f"a {missing} to open FIFO fifo")
    with open(tmp_path / "fifo", mode):
        assert mode == "w" or opener.command.wait().status == 0


def test_a_prompt_on_a_terminal(target, why):
    asking = target([*PYTHON, ON_A_TERMINAL, "sh", "-c", "read answer </dev/tty"], "wait read")
    answer = first_answer(why(asking), "terminal", "waits for input on terminal /dev/tty (pts/")
    assert (answer["cause"]["node"]["type"], answer["thread"]["pid"]) == ("terminal", asking.pid)
    unblock(answer, asking)
    assert asking.command.wait().status == 0


@pytest.mark.parametrize("command", ["cat", "stty sane"])
def test_a_command_that_timeout_has_put_in_the_background(target, why, command):
    asking = target([*PYTHON, ON_A_TERMINAL, *shell(f"timeout 9999 {command}")])
    answer = first_answer(why(asking), "stopped", "used the terminal from the background")
    assert answer["unblock"].startswith("kill -KILL") and "--foreground" in answer["fix"]
    unblock(answer, asking)
    assert asking.command.wait().status == 0


@pytest.mark.parametrize("argv", ["bash --norc -i", "dash -i", "zsh -f -i"])
def test_a_shell_at_its_prompt_is_idle(target, why, argv):
    result = until(why(target([*PYTHON, ON_A_TERMINAL, *argv.split()])),
                   lambda result: result.select("wait", summary=lambda text: "input at a prompt" in text))
    assert restless(result) == []


def test_a_lost_wake_up(target, program, why):
    lost = target(program("lost_wake_up"), "futex*2")
    first, second = why(lost)().select("wait")
    assert [wait["cause"]["type"] for wait in (first, second)] == ["no-waker"] * 2
    assert first["thread"]["tid"] == lost.pid and first["ends"] == "never"
    assert first["cause"]["node"] == {"type": "condition", "name": "condition variable done"}


def test_a_heartbeat_makes_a_lost_wake_up_a_guess(target, program, why):
    answer = first_answer(why(target(program("lost_wake_up heartbeat"))), "no-waker", "nothing in sight")
    assert answer["chain"][0]["guessed"] and (answer["ends"], answer["unblock"]) == ("unknown", None)


@pytest.mark.parametrize("mode, waits, cause, saying, fix", [
    ("barrier", "sleep futex", "no-waker", "barrier round_end", "fewer threads have reached"),
    ("destroy", "sleep futex", "no-waker", "condition variable tasks", "cannot be destroyed"),
    ("close", "sleep 45", "no-waker", "which another thread has closed", "shutdown()"),
    ("spin", "sleep futex", "spinning", "pthread_spin_lock", "who holds a spin lock")])
def test_the_fix_fits_the_mistake(target, program, why, mode, waits, cause, saying, fix):
    hung = target(program(f"thread_misuse {mode}"), waits, gated=True)
    hung.open_gate()
    answer = first_answer(why(hung), cause, saying)
    assert answer["thread"]["tid"] == hung.pid and fix in answer["fix"]


def test_a_loop_that_waits_for_a_process_says_what_that_one_does(target, why):
    sleeper = target(["sleep", "9999"], "sleep")
    answer = first_answer(why(target(["tail", f"--pid={sleeper.pid}", "-s0.1", "-f", "/dev/null"])), "timer",
                          "has ended")
    assert f"has ended; pid {sleeper.pid} (sleep) is in a sleep" in story(answer)


def test_a_loop_that_waits_for_a_zombie_to_go(target, why):
    parent = target([*PYTHON, "import os, time\nos.fork() or os._exit(0)\ntime.sleep(9999)"], "sleep")
    zombie = first_answer(why(parent), "zombie")["cause"]["node"]["pid"]
    assert "\nState:\tZ" in Path(f"/proc/{zombie}/status").read_text()
    waiter = target(["tail", f"--pid={zombie}", "-s0.1", "-f", "/dev/null"])
    answer = first_answer(why(waiter), "zombie")
    assert (answer["state"], answer["cause"]["node"]["pid"]) == ("polling", zombie)


@pytest.mark.parametrize("domain", ["tcp", "unix"])
@pytest.mark.parametrize("server, client, saying", [
    ("pass", ASKS, "has not accepted the connection"),
    ("kept = listener.accept()", ASKS, "unread"),
    ("kept = listener.accept()[0]; kept.recv(9)", f"time.sleep(0.1); {ASKS}", "has not answered"),
    ("kept = listener.accept()", f"client.settimeout(3600); {ASKS}", "unread"),
    ("kept = listener.accept()", "client.sendall(bytes(1 << 26))", "unread"),
], ids=["unaccepted", "unread", "unanswered", "timeout", "full"])
def test_a_socket_leads_to_its_peer(target, why, domain, server, client, saying):
    both = target(pair(f"{server}; time.sleep(9999)", client, domain))
    answer = first_answer(why(both), "peer", saying)
    assert [answer["thread"]["pid"], answer["cause"]["node"]["pid"]] == both.pids
    assert (answer["ends"] != "unknown") == ("settimeout" in client)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("server, saying", [("time.sleep(9999)", "has left datagrams unread"),
                                            ("while True: server.recv(9)", "has not answered")])
def test_a_udp_request_leads_to_its_server(target, why, host, server, saying):
    both = target(datagrams(server, f"client.connect(address); {ASKS}", (host, 0)))
    answer = first_answer(why(both), "peer", saying)
    assert [answer["thread"]["pid"], answer["cause"]["node"]["pid"]] == both.pids
    assert answer["chain"][0]["guessed"] and why(both, "--min-age", "0s")().findings == []


def test_a_udp_server_is_idle(target, why):
    both = target(datagrams("server.recv(9)", "time.sleep(9999)", ("127.0.0.1", 0)), "45 sleep")
    assert restless(why(both)()) == []


def test_a_lookup_names_its_silent_name_server(target, why, tmp_path):
    (tmp_path / "resolv.conf").write_text("nameserver 192.0.2.9\noptions timeout:30 attempts:5\n")
    script = f"{SILENT_HOST}; mount --bind resolv.conf /etc/resolv.conf; exec getent -s dns ahosts a.invalid"
    client = target(["unshare", "--net", "--mount", "bash", "-ec", script], env=WITH_SBIN)
    first_answer(why(client), "remote", "an answer from name server 192.0.2.9:53")
    assert "192.0.2.9" not in why(client, "--redact")().stdout


@pytest.mark.parametrize("pause, cause, state", [("pass", "spinning", "running"),
                                                 ("time.sleep(0.05)", "kernel", "polling")])
@pytest.mark.parametrize("call, error, advice", [
    ("listener.accept()", "too many open files", "prlimit"),
    ("os.write(full, b'x')", "no space left on device", "df -i")], ids=["descriptors", "room"])
def test_a_loop_that_lacks_a_resource_is_not_to_be_killed(target, why, hangsnoop, pause, cause, state, call,
                                                          error, advice):
    looping = target([*PYTHON, "import os, resource, socket, time\n"
                               "listener = socket.create_server(('127.0.0.1', 0))\n"
                               "full = os.open('/dev/full', os.O_WRONLY)\n"
                               "resource.setrlimit(resource.RLIMIT_NOFILE, (full, full))\n"
                               f"while True:\n try: {call}\n except OSError: {pause}"])
    answer = first_answer(why(looping), cause, error)
    assert (answer["state"], answer["unblock"]) == (state, None)
    assert advice in hangsnoop("why", looping.pid).stdout


def test_a_client_with_a_timeout_is_the_victim_of_a_deadlock_outside_the_scope(target, why):
    server = target([*PYTHON, "import ctypes, socket\nlistener = socket.socket(socket.AF_UNIX)\n"
                              "listener.bind('socket'); listener.listen()\n"
                              "mutex = ctypes.create_string_buffer(64)\n"
                              "while True: ctypes.CDLL(None).pthread_mutex_lock(mutex)"], "futex")
    client = target([*PYTHON, "import socket\nclient = socket.socket(socket.AF_UNIX)\n"
                              f"client.settimeout(3600); client.connect('socket'); {ASKS}"], "poll")
    result = why(client)()
    answer, (finding,) = result.records[0], result.findings
    assert (answer["cause"]["type"], answer["cause"]["node"]["pid"]) == ("cycle", server.pid)
    assert (answer["finding"], finding["kind"], result.status) == (finding["id"], "self-deadlock", 2)


@pytest.mark.parametrize("domain", ["tcp", "unix"])
def test_a_server_and_its_pool_are_idle(target, why, domain):
    server = """kept = listener.accept()[0]
    for _ in range(5): threading.Thread(target=threading.Event().wait).start()
    threading.Thread(target=kept.recv, args=[1]).start()
    listener.accept()"""
    both = target(pair(server, "client.recv(1)", domain), "45*2 288 futex*5")
    result = why(both)()
    assert restless(result) == [] and {wait["cause"]["type"] for wait in result.select("wait")} == {"work"}
    assert sorted(wait["count"] for wait in result.select("wait")) == [1, 1, 1, 5]
    assert result.select("wait", summary=lambda text: "waiting for clients on" in text)
    assert not result.select("coverage") and result.status == 0


def test_workers_that_queue_for_their_turn_to_wait_are_idle(target, why, program):
    result = why(target(program("lock_queue 3 pool"), "pause*2 futex*2"))()
    assert restless(result) == []
    assert result.select("wait", count=2, summary=lambda text: "its turn" in text)
    first_answer(why(target(program("lock_queue 3"), "pause futex*3")), "holder", "holds mutex")


def test_threads_that_differ_only_deep_in_their_stacks_are_told_apart(target, why, program):
    waits = why(target(program("two_pools"), "pause*201"))().select("wait")
    callers = {wait["count"]: [frame["name"] for frame in wait["thread"]["stack"]] for wait in waits}
    assert sorted(callers) == [1, 50, 150] and "serve_many" in callers[150] and "serve_few" in callers[50]


def test_a_silent_host_is_named_with_its_retransmissions(target, why):
    script = f"{SILENT_HOST}; exec 3<>/dev/tcp/192.0.2.9/5432"
    client = target(["unshare", "--net", "bash", "-ec", script], env=WITH_SBIN)
    answer = first_answer(why(client), "remote", "retransmission")
    assert answer["cause"]["node"] == {"type": "peer", "name": "192.0.2.9:5432"}
    assert "192.0.2.9" not in why(client, "--redact")().stdout


def test_a_call_that_has_no_decoder_is_named(target, why):
    code = ("import ctypes\nlibc = ctypes.CDLL(None)\n"
            "libc.semop(libc.semget(0, 1, 0o600), (ctypes.c_short * 3)(0, -1, 0), 1)")
    first_answer(why(target(["unshare", "--ipc", *PYTHON, code])), "no-waker", "in semtimedop")


def test_a_shell_waits_for_its_foreground_command_and_not_for_a_stopped_job(target, why):
    script = target(shell("sh -c 'kill -STOP $$' & sleep 0.1; sleep 9999"), "wait stopped sleep")
    first_answer(why(script), "stopped")
    until(why(script), lambda result: result.select("wait", thread=lambda thread: thread["pid"] == script.pid,
                                                    cause=lambda cause: cause["type"] == "timer"))


def test_a_young_suspicion_has_its_findings_advice(target, why):
    code = ("import subprocess, threading, time\nthreading.Thread(target=time.sleep, args=[9999]).start()\n"
            "subprocess.Popen(['seq', '999999'], stdout=-1).wait()")
    hung = target([*PYTHON, code], "wait sleep write")
    answer, (finding,) = first_answer(why(hung), "cycle"), why(hung, "--min-age", "0s")().findings
    assert answer["finding"] is None
    assert (answer["fix"], answer["unblock"]) == (finding["fix"], finding["unblock"])


def test_a_sleep_says_when_it_ends(target, why):
    answer, = why(target(["sleep", "3600"], "sleep"))().select("wait")
    assert (answer["state"], answer["cause"]["type"]) == ("sleeping", "timer") and answer["ends"][0].isdigit()


def test_a_deadlock_leads_with_a_member_and_belongs_to_its_finding(ring, why):
    result = why(ring)()
    waits, (finding,) = result.select("wait"), result.findings
    assert {(wait["cause"]["type"], wait["finding"]) for wait in waits} == {("cycle", finding["id"])}
    assert waits[0]["thread"]["tid"] != ring.pid and waits[0]["unblock"] == finding["unblock"]
    assert sum(wait["count"] for wait in waits) == 3 and result.status == 2


def test_nothing_is_observed_when_nothing_runs_or_polls(target, why, tmp_path):
    why(target(shell("sleep 9999 | cat"), "wait sleep read"), "--evidence", tmp_path / "evidence")()
    assert '"processes"' in (text := (tmp_path / "evidence").read_text()) and '"activities"' not in text


@pytest.mark.parametrize("form", ["text", "json", "dot", "html"])
def test_answers_replay_from_evidence(target, hangsnoop, tmp_path, form):
    holder = target(["flock", "-F", "lock", "sleep", "9999"], "sleep")
    os.kill(holder.pid, signal.SIGSTOP)
    holder.settle("stopped")
    waiter = target(shell("flock lock true | cat"), "wait flock read")
    live = hangsnoop("why", waiter.pid, "--format", form, "--min-age", "0s",
                     "--evidence", tmp_path / "evidence")
    replay = hangsnoop("report", tmp_path / "evidence", "--format", form)
    assert f"pid {holder.pid} (sleep)" in live.stdout and live.status == replay.status == 1
    assert replay.stdout.replace('"command":"report"', '"command":"why"') == live.stdout
    if form == "dot":
        subprocess.run(["dot", "-Tsvg"], input=live.output, check=True, capture_output=True)
