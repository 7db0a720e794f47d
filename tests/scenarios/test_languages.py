"""What the languages have in common: containers, evidence, chains across them, sites, `watch` and `run`."""
import json
import os
import re
import signal

import pytest

from support import HANGSNOOP, PROGRAMS, ROOT, tool
from support.answers import first_answer, pair, story, until
from support.hangs import assert_clean, nodes_of
from support.languages import (GOS, PYTHONS, UNKNOWN_PYTHON, cause_of, own_frames, program_of, scene,
                               verdicts, with_verdicts)

CYCLE, SUSPECTED_CYCLE = ("lock-cycle", "proven"), ("lock-cycle", "suspected")
DEADLOCKS = [*((build, "lock_cycle", CYCLE) for build in PYTHONS), ("python-debian", "gil_cycle", CYCLE),
             *((build, "monitors", CYCLE) for build in ("java-8", "java-debian", "java-25")),
             *((build, "bare serve", SUSPECTED_CYCLE) for build in GOS)]
ONE_OF_EACH = [case for case in DEADLOCKS if case[0].endswith("debian")]
# The program's folder is at a path where the host has an empty one.
IN_CONTAINER = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                'mount --bind "$0" image && exec "$@"']


def without_times(records):
    return [{name: value for name, value in record.items() if name != "time"}
            for record in records if record["type"] != "summary"]


@pytest.mark.parametrize("build, name, verdict", DEADLOCKS)
def test_in_a_container_and_from_evidence(target, why, hangsnoop, tmp_path, build, name, verdict):
    program, *arguments = scene(build, name)
    top = program.parents[0 if build.startswith("go") else 2 if build == "java-25" else 1]
    top = next((folder for folder in program.parents if folder.name == "env"), top)
    (tmp_path / "image").mkdir()
    hung = target([*IN_CONTAINER, top, tmp_path / "image" / program.relative_to(top), *arguments])
    live = with_verdicts(why(hung, "--min-age", "0s", "--observe", "0", "--evidence", tmp_path / "hang.json"),
                         verdict)
    members = [node for node in nodes_of(live.findings[0], type="thread") if own_frames(node)]
    assert len(members) >= 2 and {node["ns_pid"] for node in members} == {1}
    assert live.records[0]["finding"] == live.findings[0]["id"]
    replayed = hangsnoop("report", "--json", tmp_path / "hang.json")
    assert without_times(replayed.records) == without_times(live.records)
    redacted, = hangsnoop("report", "--json", "--redact", tmp_path / "hang.json").findings
    assert [redacted[field] for field in ("id", "fingerprint", "site")] == [
        live.findings[0][field] for field in ("id", "fingerprint", "site")]


@pytest.mark.parametrize("build, name, verdict", ONE_OF_EACH)
def test_without_bpf(target, run, without_bpf, build, name, verdict):
    hung = target(scene(build, name))
    with_verdicts(lambda: run([*without_bpf, "check", "--json", "--min-age", "0s", "--pid", hung.pid]),
                  verdict)


@pytest.mark.parametrize("build, name, verdict", ONE_OF_EACH)
def test_watch_reports_it_once_and_keeps_it_through_a_stop(target, watch, build, name, verdict):
    hung = target(scene(build, name))
    watcher = watch("--pid", hung.pid, "--min-age", "1s", "--probes", "off")
    finding = watcher.wait_for("finding")
    later = watch("--pid", hung.pid, "--min-age", "1s", "--probes", "off", "--duration", "3s")
    assert later.wait_for("finding")["id"] == finding["id"] and not later.wait().select("resolved")
    os.kill(hung.pid, signal.SIGSTOP)
    watch("--pid", hung.pid, "--probes", "off", "--duration", "1500ms").wait()
    os.kill(hung.pid, signal.SIGKILL)
    assert watcher.wait_for("resolved")["reason"] == "exited"
    # It is printed again if it gains a victim, such as a main thread that begins to wait later.
    assert set(verdicts(watcher)) == {verdict} and len({found["id"] for found in watcher.findings}) == 1
    assert len(watcher.select("resolved")) == 1


@pytest.mark.parametrize("build, name", [case[:2] for case in ONE_OF_EACH if case[2] == CYCLE])
def test_run_ends_a_proven_one(run, build, name):
    result = run([HANGSNOOP, "run", "--", *scene(build, name)])
    assert result.status == 124 and "DEADLOCK (proven)" in result.stderr, result


@pytest.mark.parametrize("build", ["go-debian", "go-1.26"])
@pytest.mark.parametrize("name", ["fetch", "deadline"])
def test_a_goroutine_waits_through_a_socket_for_a_java_cycle(target, why, hangsnoop, build, name):
    server = target(scene("java-debian", "server"))
    server.command.wait_for_text("\n")
    client = target(scene(build, name), env={"PORT": server.command.stdout.split()[1]})
    both = ["--pid", client.pid, "--pid", server.pid]
    for ask in (why(client), lambda: hangsnoop("check", "--json", *both),
                lambda: hangsnoop("watch", "--json", "--duration", "1s", "--probes", "off", *both)):
        result = until(ask, lambda result: result.findings and client.pid in result.findings[0]["pids"])
        finding, = result.findings
        assert finding["certainty"] == "proven" and "waits for the monitor" in cause_of(finding)
        assert re.search(r"goroutine \d+ .* waits for an answer on .*\n.* leads to thread", story(finding))
    answer = first_answer(why(client), "cycle", "goroutine")
    assert answer["finding"] == finding["id"] and "waits for the monitor" in story(answer)


def test_a_goroutine_waits_for_a_peer_that_does_not_read(target, why):
    server = target(["/usr/bin/python3", "-uc",
                     "import socket, time; s = socket.create_server(('127.0.0.1', 0)); "
                     "print(s.getsockname()[1]); c = s.accept(); time.sleep(9999)"])
    server.command.wait_for_text("\n")
    client = target(scene("go-1.26", "deadline"), env={"PORT": server.command.stdout.strip()})
    answer = first_answer(why(client, "--observe", "0"), "peer", "has left 6 bytes unread")
    assert own_frames(answer["thread"])[0] == "main.ask"


def test_the_frames_of_a_blocked_call_are_those_of_the_script(target, why):
    waiting = target(pair("kept = listener.accept(); time.sleep(9999)",
                          "client.send(b'hello'); client.recv(1)", "tcp"))
    answer = first_answer(why(waiting, "--observe", "0"), "peer")
    assert [(frame["function"], frame["line"]) for frame in answer["thread"]["stack"]
            if frame["language"] == "python"] == [("<module>", 13)]


def test_scripts_that_hang_alike_have_sites_of_their_own(target, judge, tmp_path):
    waits = "subprocess.Popen(['seq', '1000000'], stdout=subprocess.PIPE).wait()"
    scripts = {"a/backup.py": waits, "b/backup.py": waits, "a/deploy.py": waits,
               "c/backup.py": f"def upload(): {waits}\nupload()"}
    hung, found = [], []
    for name, text in scripts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"import subprocess\n{text}\n")
        hung.append(target(["/usr/bin/python3", "-u", name], "wait write"))
        found += judge(hung[-1])().findings
    sites = [finding["site"] for finding in found]
    assert len(found) == 4 and len({finding["fingerprint"] for finding in found}) == 1
    assert sites[0] == sites[1] and len(set(sites)) == 3
    for field, accepted in ("site", [True, True, False, False]), ("fingerprint", [True] * 4):
        (tmp_path / "accept").write_text(f"{found[0][field].upper()}  # known\r\n")
        assert [judge(subject, "--accept", tmp_path / "accept")().status == 0 for subject in hung] == accepted


def test_no_value_of_a_variable_is_saved(target, why, tmp_path):
    (tmp_path / "app.py").write_text("import threading\nlock = threading.Lock()\n"
                                     "def pay(card='4111-' + str(1111)):\n    with lock, lock: pass\npay()\n")
    result = with_verdicts(why(target(["/usr/bin/python3", "app.py"]), "--evidence", tmp_path / "hang.json"),
                           ("self-deadlock", "proven"))
    saved = (tmp_path / "hang.json").read_text()
    assert '"pay"' in saved and "4111-" not in saved + result.stdout


def test_names_from_a_program_stay_text(target, hangsnoop):
    hung = target(["/usr/bin/python3", "-c", "import threading\nlock = threading.Lock()\n"
                   "def take():\n    with lock, lock: pass\n"
                   "take.__code__ = take.__code__.replace(co_name='%s%n\\x1b[2J', "
                   "co_filename='<script>\\n')\n"
                   "threading.Thread(target=take, name='%n\\x1b]0;\\U0001f512\\ud800' + 'x' * 9999).start()"])
    text = until(lambda: hangsnoop("why", hung.pid), lambda result: result.status == 2).stdout
    assert "\x1b" not in text and "%s%n\\x1b[2J" in text and "%n\\x1b]0;🔒" in text and "x" * 600 not in text


@pytest.mark.parametrize("argv, subject, remedy", [
    (lambda: [program_of(UNKNOWN_PYTHON), "-c", "import time; time.sleep(9999)"], "Python 2", "py-spy"),
    (lambda: ["node", PROGRAMS / "pool.js"], "Node", "node inspect"),
    (lambda: ["ruby", "-e", "sleep"], "Ruby", "rbspy")], ids=["python", "node", "ruby"])
def test_a_runtime_that_is_not_read_is_named_with_its_tool(target, why, judge, argv, subject, remedy):
    waiting = target(argv(), gated=True)
    for ask in why(waiting, "--observe", "0"), judge(waiting):
        result = until(ask, lambda result: result.select("coverage", subject=subject))
        gap, = result.select("coverage", reason="not-examined")
        assert remedy in gap["remedy"] and not gap["blind"]
        assert_clean(result)


@pytest.mark.unsanitized
@pytest.mark.parametrize("build, name, verdict", [
    *ONE_OF_EACH[::2], ("python-3.8", "process_cycle", SUSPECTED_CYCLE),
    ("python-3.14", "future_cycle", CYCLE), ("java-25", "classes", CYCLE),
    ("go-1.26", "deferred idle serve", SUSPECTED_CYCLE)])
def test_the_readers_survive_damaged_memory(target, judge, run, tmp_path, build, name, verdict):
    hung = target(scene(build, name))
    with_verdicts(judge(hung), verdict)
    (tmp_path / "corpus").mkdir()
    captured = run([tool("capture_language"), hung.pid, tmp_path / "corpus/seed"])
    result = run([ROOT / "build/fuzz/language_memory", "-seed=1", "-runs=150", "-max_len=8000000", "corpus"],
                 cwd=tmp_path)
    assert result.status == 0 and "Done 150 runs" in result.stderr, result
    # The fuzzer starts from memory in which it finds what the live process showed.
    assert f"threads: {json.loads(captured.stdout)}\n" in result.stderr
