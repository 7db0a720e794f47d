"""`run`: it is invisible while all is well, and explains and ends a command that hangs."""
import contextlib
import fcntl
import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from support import HANGSNOOP
from support.hangs import AS_NOBODY, patched_bytes, threads_of
from support.process import PATIENCE, wait_until

CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc"]
WITHOUT_PROC = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "-"]
# Leaves a process of each kind that is hard to end. Each has the FIFO `alive` open for writing.
UNRULY = """exec 3>alive
sh -c 'kill -STOP $$' &
(setsid sh -c 'trap "" TERM; sleep 1000; :' &)
sleep 1000
"""
# Prints the name of each signal that it gets, once for each delivery. It ends at SIGRTMIN, which comes last.
COUNTER = ["/usr/bin/python3", "-uc", """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, wanted := signal.valid_signals() - {signal.SIGCONT})
print("ready")
while (got := signal.sigwaitinfo(wanted)).si_signo != signal.SIGRTMIN:
    print(signal.Signals(got.si_signo).name, "from", got.si_pid)
print("done")
"""]


def records(result, type):
    return [record for record in map(json.loads, result.stderr.splitlines()) if record["type"] == type]


def kinds(result):
    return [(found["kind"], found["certainty"]) for found in records(result, "finding")]


def state(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


@pytest.fixture
def has_survivors(tmp_path):
    """Whether any process still has the FIFO `alive` open for writing."""
    os.mkfifo(tmp_path / "alive")
    reader = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)

    def look():
        try:
            return os.read(reader, 1) != b""
        except BlockingIOError:
            return True

    yield look
    os.close(reader)


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("sleep 0.5; exit 7", 7), ("kill -USR1 $$", -10),
                                            ("ulimit -c 0; kill -SEGV $$", -11), ("kill -KILL $$", -9)])
def test_it_adds_nothing_to_a_command_that_ends(hangsnoop, tmp_path, script, status):
    (tmp_path / "input").write_text("in\n")
    with open(tmp_path / "input") as stdin:
        result = hangsnoop("run", "--json", "--deadline", "1h", "--evidence", tmp_path / "evidence", "--",
                           "sh", "-c", f"cat; echo error >&2; {script}", stdin=stdin)
    assert (result.status, result.stdout, result.stderr) == (status, "in\n", "error\n")
    assert not (tmp_path / "evidence").exists()


def test_options_after_the_command_are_its_own(hangsnoop):
    assert hangsnoop("run", "echo", "--json", "--", "-p").stdout == "--json -- -p\n"


@pytest.mark.parametrize("line, status, word", [
    ("", 125, "needs a command"), ("--deadline soon -- true", 125, "soon"), ("--pid 1 -- true", 125, "--pid"),
    ("--no-such-option -- true", 125, "--help"), ("--accept /no/such/file -- true", 125, "/no/such/file"),
    ("-- /etc/passwd", 126, "Permission denied"), ("-- no-such-program", 127, "no-such-program")])
def test_its_own_failures_are_those_of_timeout(hangsnoop, line, status, word):
    result = hangsnoop("run", *line.split())
    assert result.status == status and word in result.stderr, result


@pytest.mark.parametrize("signals", [[], ["--ignore-signal=CHLD,PIPE,INT", "--block-signal=TERM,USR1"]])
def test_the_command_inherits_signals_as_if_we_were_not_there(run, signals):
    show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    direct, wrapped = (run(["env", *signals, *words, *show]) for words in ([], [HANGSNOOP, "run"]))
    assert (wrapped.status, wrapped.stdout) == (0, direct.stdout) and "SigIgn" in direct.stdout


@pytest.mark.parametrize("redirections, held", [("7</dev/null", "0 1 2 7"), ("<&- >&- 2>&-", "")])
def test_the_command_inherits_descriptors_as_if_we_were_not_there(start, tmp_path, redirections, held):
    running = start(["sh", "-c", f'exec "$0" run sleep 1000 {redirections}', HANGSNOOP])

    def command():
        return [thread for thread in threads_of(running.pid)
                if (thread / "syscall").read_text().startswith("230 ")
                and (thread / "comm").read_text() == "sleep\n"]

    assert sorted(os.listdir(wait_until(command)[0] / "fd")) == held.split()


def test_it_leaves_a_daemon_alone_and_does_not_wait_for_it(hangsnoop, tmp_path, has_survivors):
    result = hangsnoop("run", "sh", "-c", "exec 3>alive; setsid sleep 1000 & exit 5", cwd=tmp_path)
    assert (result.status, result.stderr, has_survivors()) == (5, "", True)


def test_it_adopts_and_reaps_orphans(start):
    running = start([HANGSNOOP, "run", "sh", "-c", "(sleep 1000 & echo $!); echo ready; sleep 1000"])
    running.wait_for_text("ready")
    orphan = int(running.stdout.split()[0])
    assert f"PPid:\t{running.pid}\n" in Path(f"/proc/{orphan}/status").read_text()
    os.kill(orphan, signal.SIGKILL)
    wait_until(lambda: not state(orphan))
    assert running.status is None


def test_a_proven_hang_is_explained_saved_and_ended(hangsnoop, program, tmp_path):
    evidence = tmp_path / "evidence"
    result = hangsnoop("run", "--json", "--evidence", evidence, "--redact", "--",
                       "sh", "-c", '"$@"; : secret', "-", *program("mutex_ring"))
    assert (result.status, kinds(result)) == (124, [("lock-cycle", "proven")]), result
    assert result.stdout == "locked\n"
    found = records(result, "finding")[0]
    assert records(result, "wait")[0]["finding"] == found["id"]
    assert [pid for pid in found["pids"] if state(pid)] == []
    replay = hangsnoop("report", "--json", evidence)
    assert [wait["summary"] for wait in replay.select("wait")] == [
        wait["summary"] for wait in records(result, "wait")]
    assert "secret" not in evidence.read_text() + result.stderr


@pytest.mark.parametrize("place", [[], pytest.param(WITHOUT_PROC, marks=pytest.mark.unsanitized)],
                         ids=["ordinary", "without /proc"])
def test_the_deadline_ends_the_whole_tree(run, tmp_path, has_survivors, place):
    result = run([*place, HANGSNOOP, "run", "--deadline", "1s", "sh", "-c", UNRULY], cwd=tmp_path)
    assert (result.status, result.stdout, has_survivors()) == (124, "", False), result
    assert result.stderr.startswith("\nhangsnoop: ending sh, which has not finished in 1.0s\n"), result
    assert ("not mounted" if place else "Examined 5 processes") in result.stderr, result


def test_the_deadline_holds_when_the_command_stops_our_group(hangsnoop):
    assert hangsnoop("run", "--deadline", "500ms", "sh", "-c", "kill -STOP 0; sleep 1000").status == 124


def test_a_child_from_before_the_command_is_spared(start, tmp_path):
    """The shell makes the reader of our stderr our own child."""
    script = 'exec "$0" run --deadline 500ms sleep 1000 2> >(sort >log; touch sorted)'
    start(["bash", "-c", script, HANGSNOOP], cwd=tmp_path)
    wait_until((tmp_path / "sorted").exists, timeout=30)
    assert "ending sleep" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("bpf", [True, False])
def test_a_hang_that_its_own_timeout_ends_is_left_to_it(run, program, without_bpf, bpf):
    result = run([*([HANGSNOOP] if bpf else without_bpf), "run", "sh", "-c", 'timeout 2 "$@"; exit 9', "-",
                  *program("mutex_ring")])
    assert (result.status, result.stderr) == (9, "")


def test_an_accepted_hang_is_left_to_the_deadline(hangsnoop, program, ring, check, tmp_path):
    (tmp_path / "accept").write_text(check(ring).findings[0]["fingerprint"] + " known\n")
    result = hangsnoop("run", "--accept", tmp_path / "accept", "--deadline", "2s", *program("mutex_ring"))
    assert result.status == 124 and "not finished in 2.0s" in result.stderr, result


@pytest.mark.parametrize("level, reason", [([], "not finished"), (["--fail-on", "suspected"], "has hung")])
def test_a_suspected_hang_ends_it_only_on_request(hangsnoop, program, level, reason):
    result = hangsnoop("run", "--min-age", "0s", "--deadline", "1h" if level else "2s", *level,
                       *program("join_cycle bystander"))
    assert result.status == 124 and reason in result.stderr, result


def test_a_stalled_stderr_does_not_save_the_tree(spawn, tmp_path, has_survivors):
    running = spawn([HANGSNOOP, "run", "--deadline", "1s", "sh", "-c", "exec 3>alive; yes >&2"], cwd=tmp_path,
                    stderr=subprocess.PIPE)
    with running.stderr:
        assert (running.wait(PATIENCE), has_survivors()) == (124, False)


def test_a_read_that_blocks_does_not_save_the_tree(hangsnoop, program):
    result = hangsnoop("run", "--json", "--deadline", "1s", *program("unanswered_page"))
    unread = [gap["pid"] for gap in records(result, "coverage") if gap["blind"]]
    assert result.status == 124 and unread and not any(map(state, unread)), result


@pytest.mark.unsanitized
def test_a_scan_that_runs_out_of_memory_does_not_save_the_tree(start, tmp_path, has_survivors):
    script = "exec 3>alive; prlimit --pid $PPID --data=1; for i in $(seq 300); do sleep 1000 & done; wait"
    result = start([HANGSNOOP, "run", "--deadline", "2s", "sh", "-c", script], cwd=tmp_path).wait()
    assert (result.status, has_survivors()) == (124, False), result
    assert "could not examine" in result.stderr, result


@pytest.mark.parametrize("place", [[], CONTAINER], ids=["on the host", "as PID 1"])
def test_it_needs_no_root(run, program, open_folder, place):
    copy = shutil.copy(HANGSNOOP, open_folder)
    argv = [*place, *AS_NOBODY, copy, "run", "--json"]
    result = run([*argv, *program("mutex_ring")], cwd=open_folder)
    assert (result.status, kinds(result)) == (124, [("lock-cycle", "proven")]), result
    assert [gap for gap in records(result, "coverage") if gap["blind"]] == []
    result = run([*argv, "sh", "-c", "sleep 0.5; kill $$"], cwd=open_folder)
    assert (result.status, result.stderr) == (143 if place else -15, "")


@pytest.mark.parametrize("place", [[], CONTAINER], ids=["on the host", "as PID 1"])
def test_without_root_it_proves_a_deadlock_on_a_pipe(run, open_folder, place):
    script = "import subprocess as s; s.Popen(['yes'], stdout=s.PIPE).wait()"
    result = run([*place, *AS_NOBODY, shutil.copy(HANGSNOOP, open_folder), "run", "--json",
                  "/usr/bin/python3", "-c", script], cwd=open_folder)
    assert (result.status, kinds(result)) == (124, [("lock-cycle", "proven")]), result
    assert [gap for gap in records(result, "coverage") if gap["blind"]] == []


def test_it_reads_its_tree_under_yama(guest, program):
    argv = program("mutex_ring")
    guest.push_program(argv[0])
    guest.run("echo 1 >/proc/sys/kernel/yama/ptrace_scope")
    result = guest.hangsnoop("run", "--json", "sh", "-c", '(setsid "$0" &); sleep 1000', *argv,
                             under=AS_NOBODY)
    assert (result.status, kinds(result)) == (124, [("lock-cycle", "proven")]), result


def test_with_probes_it_shows_how_a_leak_came_about(hangsnoop, program, incident_libc):
    result = hangsnoop("run", "--json", "--probes", "all", *program("force_init_race victim", incident_libc))
    assert (result.status, kinds(result)) == (124, [("fork-lock-leak", "proven")]), result
    assert "malloc-init" in [event["event"] for event in records(result, "finding")[0]["timeline"]]


@pytest.mark.parametrize("options, probed", [([], False), (["--probes", "all"], True)])
def test_it_attaches_uprobes_only_on_request(target, program, libc, options, probed):
    running = target([HANGSNOOP, "run", *options, *program("join_cycle bystander")])
    wait_until(lambda: len(running.pids) == 2 and len(threads_of(running.pids[1])) == 3
               and len(os.listdir(f"/proc/{running.pid}/fd")) > 4)
    assert bool(patched_bytes(running.pids[1], libc("2.36").path)) == probed


def test_signals_are_passed_on_once(start):
    names = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGWINCH"]
    running = start([HANGSNOOP, "run", *COUNTER])
    running.wait_for_text("ready")
    for name in names:
        running.send_signal(signal.Signals[name])
        running.wait_for_text(name)
    running.stop(signal.SIGRTMIN)
    assert (running.status, running.stdout.split()[1:-1:3]) == (0, names), running


def test_a_request_to_end_reaches_the_children_of_a_shell(start, tmp_path, has_survivors):
    running = start([HANGSNOOP, "run", "sh", "-c", "exec 3>alive; sleep 1000 & echo ready; wait"],
                    cwd=tmp_path)
    running.wait_for_text("ready")
    assert (running.stop().status, running.stderr) == (-signal.SIGTERM, "")
    wait_until(lambda: not has_survivors())


class Terminal:
    """A pseudo-terminal with a program in it, as the leader of its session."""

    def __init__(self, spawn, argv):
        self.keyboard, self.device = pty.openpty()
        self.screen = ""
        os.set_blocking(self.keyboard, False)
        self.leader = spawn(argv, stdin=self.device, stdout=self.device, stderr=self.device,
                            env={"PATH": os.environ["PATH"], "PS1": "prompt>", "TERM": "dumb"},
                            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def expect(self, text):
        """Returns what was shown before the text."""
        def is_shown():
            with contextlib.suppress(BlockingIOError):
                self.screen += os.read(self.keyboard, 1 << 16).decode()
            return text in self.screen

        wait_until(is_shown, what=text, interval=0.01)
        before, _, self.screen = self.screen.partition(text)
        return before


@pytest.fixture
def terminal(spawn):
    opened = []
    yield lambda argv: opened.append(Terminal(spawn, argv)) or opened[-1]
    for each in opened:
        os.close(each.keyboard)
        os.close(each.device)


def test_the_terminals_signals_arrive_once(terminal):
    """We are stopped until the command has taken each, so that a second one could not merge with it."""
    tty = terminal([HANGSNOOP, "run", *COUNTER])
    tty.expect("ready")
    tty.leader.send_signal(signal.SIGSTOP)
    wait_until(lambda: state(tty.leader.pid) == "T")
    for key, name in (("\x03", "SIGINT"), ("\x1c", "SIGQUIT")):
        tty.type(key)
        tty.expect(f"{name} from 0")
    tty.leader.send_signal(signal.SIGCONT)
    tty.leader.send_signal(signal.SIGRTMIN)
    assert "SIG" not in tty.expect("done")


def test_job_control_works(terminal):
    tty = terminal(["bash", "--norc", "--noediting", "+o", "history", "-i"])
    tty.type(f"{shlex.quote(str(HANGSNOOP))} run sed s/^/got-/\none\n")
    tty.expect("got-one")
    tty.type("\x1a")
    tty.expect("Stopped")
    tty.type("fg\ntwo\n")
    tty.expect("got-two")
    tty.type("\x03")
    tty.expect("prompt>")
    tty.type("echo status $?\n")
    tty.expect("status 130")


@pytest.mark.parametrize("script", ["stty raw -echo; sleep 1000", "set -m; stty -echo; sleep 1000; :"])
def test_the_terminal_is_put_back(terminal, script):
    tty = terminal(["sh", "-c", 'stty -g; "$@"; echo "status $?"; stty -g; read line; echo "got $line"', "-",
                    HANGSNOOP, "run", "--deadline", "1s", "bash", "-c", script])
    modes = tty.expect("\r\n")
    tty.expect("status 124\r\n")
    assert tty.expect("\r\n") == modes
    tty.type("more\n")
    tty.expect("got more")


def test_watch_says_when_it_has_ended_its_command(hangsnoop):
    ended = hangsnoop("watch", "--probes", "off", "--duration", "300ms", "--", "sleep", "1000")
    assert ended.status == 0 and "ended sleep" in ended.stderr and "hangsnoop run" in ended.stderr, ended
    assert hangsnoop("watch", "--probes", "off", "--duration", "1h", "--", "true").stderr == ""


def test_without_root_it_proves_a_deadlock_on_a_file_lock(unprivileged):
    result = unprivileged("run", "--", "flock", "lock", "flock", "lock", "true")
    assert result.status == 124 and "DEADLOCK (proven)" in result.stderr, result
