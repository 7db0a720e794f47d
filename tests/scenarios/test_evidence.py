"""Evidence replays anywhere to the same findings, and holds nothing that it should not."""
import json
import os
import shutil
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from support import HANGSNOOP
from support.hangs import assert_clean, functions, only_finding, nodes_of

SECRET = "correct-horse-battery-staple"
FORMATS = ("text", "json", "dot", "html")
HOSTILE = os.fsdecode(b"\x1b[2J\xff\\x41\n'\"<img src=x>$(touch pwned)\xe2\x80\xae")


def lasting(finding):
    """All but the time at which the record was written."""
    return {field: value for field, value in finding.items() if field != "time"}


@pytest.fixture
def replay(unprivileged, open_folder):
    """`report --json` of a copy, without root."""
    def report(path, *options):
        copy = shutil.copy(path, open_folder / "copy.json")
        os.chown(copy, 65534, 65534)
        return unprivileged("report", "--json", copy, *options)

    return report


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "evidence.json"


@pytest.mark.parametrize("line, waits, kind", [("force_init_race both", "futex*4", "fork-lock-leak"),
                                               ("mutex_ring 5 3 10", "futex*19", "lock-cycle"),
                                               ("fork_with_mutex_held", "wait pause futex", "inherited-lock"),
                                               ("malloc_in_handler", "futex pause", "self-deadlock"),
                                               ("relock 600", "futex", "self-deadlock"),
                                               ("pipe_cycle unread", "wait write", "lock-cycle"),
                                               ("pipe_cycle epoll", "epoll read", "lock-cycle"),
                                               ("pipe_cycle splice", "splice*2", "lock-cycle"),
                                               ("join_state_cycle", "futex*2", "lock-cycle"),
                                               ("file_lock_cycle crossed", "flock*2", "lock-cycle")])
def test_report_repeats_check(target, program, incident_libc, check, replay, saved, line, waits, kind):
    hung = target(program(line, incident_libc), waits)
    live = only_finding(check(hung, "--evidence", saved), kind)
    hung.command.stop()
    assert lasting(only_finding(replay(saved), kind)) == lasting(live)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert {"format": "hangsnoop-evidence", "version": 1}.items() <= json.loads(saved.read_text()).items()


def test_report_repeats_watch_with_the_timeline(watch, program, incident_libc, replay, tmp_path, wait_until):
    folder = tmp_path / "evidence"
    folder.mkdir()
    watcher = watch("--evidence-dir", folder, "--libc", incident_libc.path, "--",
                    *program("force_init_race no-victim", incident_libc))
    live = watcher.wait_for("finding", kind="fork-lock-leak")
    file, = wait_until(lambda: list(folder.glob(f"*{live['id']}.json")))
    watcher.stop()
    replayed, = replay(file).select("finding", id=live["id"])
    assert replayed["timeline"]
    assert lasting(replayed) in map(lasting, watcher.select("finding", id=live["id"]))
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_watch_saves_again_when_victims_appear(watch, program, incident_libc, replay, tmp_path):
    watcher = watch("--evidence-dir", tmp_path, "--libc", incident_libc.path, "--",
                    *program("force_init_race victim", incident_libc))
    live = watcher.wait_for("finding", kind="fork-lock-leak", chain=lambda chain: len(chain) > 2)
    watcher.stop()
    replayed = only_finding(replay(tmp_path / f"hangsnoop-{live['id']}.json"), "fork-lock-leak")
    assert "malloc_trim" in functions(replayed) and replayed["since"] == live["since"]


def test_a_secret_in_the_target_appears_nowhere(target, program, check, hangsnoop, saved):
    hung = target(program("relock"), "futex", env={"SECRET": SECRET})
    results = [check(hung, "--evidence", saved)]
    results += [hangsnoop("report", saved, "--format", form) for form in FORMATS]
    assert [result.status for result in results] == [2] * 5
    everything = saved.read_text() + "".join(result.stdout + result.stderr for result in results)

    # Any word of it, also as the number that a register or a lock word would hold.
    for start in range(len(SECRET) - 7):
        word = SECRET[start:start + 8].encode()
        number = int.from_bytes(word, "little")
        assert not any(form in everything for form in (word.decode(), word.hex(), f"{number:x}", str(number)))


def test_redact_leaves_out_arguments_and_the_host(target, program, check, hangsnoop, replay, saved, tmp_path):
    hung = target(program(f"relock 0 --password={SECRET}"), "futex")
    plain = check(hung, "--evidence", saved)
    assert SECRET in plain.stdout and plain.findings[0]["host"] == socket.gethostname()

    copy = tmp_path / "redacted.json"
    redacted = hangsnoop("report", "--json", saved, "--redact", "--evidence", copy)
    for text in (redacted.stdout, copy.read_text()):
        assert SECRET not in text and json.dumps(socket.gethostname()) not in text
    assert only_finding(replay(copy), "self-deadlock")["fingerprint"] == plain.findings[0]["fingerprint"]
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600


def test_redact_finds_the_host_in_other_names(target, program, run, hangsnoop, saved, tmp_path):
    named = tmp_path / "db-7.example.org" / "agent@db-7"
    named.parent.mkdir()
    hung = target([shutil.copy(program("relock")[0], named), "0", SECRET], "futex")
    copy, direct, metrics = (tmp_path / name for name in ("copy.json", "direct.json", "metrics.prom"))
    on_that_host = ["unshare", "--uts", "sh", "-c", 'hostname db-7.example.org && exec "$@"', "sh",
                    HANGSNOOP, "check", "--json", "--pid", hung.pid]
    plain = only_finding(run([*on_that_host, "--evidence", saved]), "self-deadlock")
    assert "agent@db-7" in plain["summary"] + plain["fix"]

    results = [run([*on_that_host, "--redact", "--evidence", direct])]
    results += [hangsnoop("report", saved, "--redact", "--format", form, "--evidence", copy,
                          "--metrics-file", metrics) for form in FORMATS]
    results += [hangsnoop("report", "--json", *arguments) for arguments in ([copy], [direct, "--redact"])]
    for text in [result.stdout for result in results] + [*map(Path.read_text, (copy, direct, metrics))]:
        assert not any(word in text for word in ("db-7", "example.org", SECRET))
    for result in results[0], results[2], *results[-2:]:
        finding = only_finding(result, "self-deadlock")
        assert (finding["id"], finding["fingerprint"]) == (plain["id"], plain["fingerprint"])
        assert nodes_of(finding, exe=f"{tmp_path}/HOST/agent@HOST")


def test_hostile_names_replay_to_the_same_text(target, program, check, hangsnoop, saved, tmp_path):
    hung = target([shutil.copy(program("mutex_ring")[0], tmp_path / HOSTILE), "2", "0", "0", HOSTILE],
                  "futex*3")
    live = only_finding(check(hung, "--evidence", saved), "lock-cycle")
    results = {form: hangsnoop("report", saved, "--format", form) for form in FORMATS}
    assert lasting(only_finding(results["json"], "lock-cycle")) == lasting(live)
    for text in [result.output.decode() for result in results.values()] + [saved.read_text()]:
        assert "x1b[2J" in text and not {"\x1b", "\u202e"} & set(text) and "x41\n" not in text
    assert "<img" not in results["html"].stdout
    graph = json.loads(subprocess.check_output(["dot", "-Tjson"], input=results["dot"].output))
    assert len(graph["edges"]) == len(live["chain"])


def test_a_thousand_threads_share_one_stack(target, program, check, hangsnoop, saved):
    live = only_finding(check(target(program("mutex_ring 2 0 1000"), "futex*1003"), "--evidence", saved),
                        "lock-cycle")
    assert lasting(only_finding(hangsnoop("report", "--json", saved), "lock-cycle")) == lasting(live)
    assert len(json.loads(saved.read_text())["stacks"]) < 10 and saved.stat().st_size < 400_000


def test_a_healthy_process_replays_as_healthy(target, check, replay, saved):
    assert_clean(check(target(["sleep", "1000"], "sleep"), "--evidence", saved))
    assert_clean(replay(saved))


def edited(**fields):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def with_wrong_types(path):
    document = json.loads(path.read_text())
    edited(**{field: 7 for field, value in document.items() if isinstance(value, (list, dict))})(path)


def as_fifo(path):
    path.unlink()
    os.mkfifo(path)


def as_records(path):
    path.write_bytes(subprocess.run([HANGSNOOP, "report", "--json", path], stdout=subprocess.PIPE).stdout)


DAMAGE = {
    "empty": (lambda path: os.truncate(path, 0), "is empty"),
    "cut off": (lambda path: os.truncate(path, path.stat().st_size // 2), "is cut off"),
    "corrupt": (lambda path: path.write_bytes(path.read_bytes().replace(b":", b"\0", 9)), "is corrupt"),
    "oversized": (lambda path: os.truncate(path, 64 << 30), "is too large"),
    "many values": (edited(history=[{}] * 1_000_001), "is too large"),
    "nested": (lambda path: path.write_text("[" * 1_000_000), "is not evidence"),
    "foreign": (edited(format="another-tool"), "is not evidence"),
    "records": (as_records, "records that --json prints"),
    "twice": (lambda path: path.write_text(path.read_text() * 2), "follows its end"),
    "utf-16": (lambda path: path.write_text(path.read_text(), encoding="utf-16"), "is not in UTF-8"),
    "newer": (edited(version=2), "has format version 2"),
    "wrong types": (with_wrong_types, "is not a list"),
    "missing": (os.unlink, "No such file"),
    "fifo": (as_fifo, "not a regular file"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_evidence_is_refused(ring, check, hangsnoop, saved, damage):
    spoil, message = DAMAGE[damage]
    check(ring, "--evidence", saved)
    spoil(saved)
    result = hangsnoop("report", "--json", saved, timeout=20)
    saved.unlink(missing_ok=True)
    assert (result.status, result.findings) == (3, []) and saved.name in result.stderr, result
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_evidence_survives_an_editor(ring, check, hangsnoop, saved):
    live = only_finding(check(ring, "--evidence", saved), "lock-cycle")
    saved.write_text("\ufeff" + json.dumps(json.loads(saved.read_text()), indent=2) + "\n\n", newline="\r\n")
    assert lasting(only_finding(hangsnoop("report", "--json", saved), "lock-cycle")) == lasting(live)


def test_evidence_that_cannot_be_saved_costs_no_finding(ring, check, tmp_path):
    result = check(ring, "--evidence", tmp_path / "no/such/folder")
    assert len(result.findings) == 1 and result.status != 0 and "no/such/folder" in result.stderr, result


@pytest.mark.parametrize("mode, waits, wanted", [
    ("slow-holder", "sleep futex", {"kind": "sleep", "call": "clock_nanosleep"}),
    ("vfork", "sleep futex 56", {"sleep": "uninterruptible", "call": "vfork"}),
])
def test_evidence_names_the_architecture_and_keeps_waits_that_can_end(target, program, check, tmp_path, mode,
                                                                      waits, wanted):
    saved = tmp_path / "saved.json"
    assert check(target(program(f"healthy_wait {mode}"), waits), "--evidence", saved).status == 0
    document = json.loads(saved.read_text())
    kept = [thread.get("full_wait", {}) for process in document["processes"] for thread in process["threads"]]
    assert document["arch"] == os.uname().machine
    assert any(wanted.items() <= wait.items() for wait in kept), kept
