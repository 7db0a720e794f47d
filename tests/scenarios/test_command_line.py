"""Exit statuses, and messages that name the cause and the remedy."""
from pathlib import Path

import pytest

from support import HANGSNOOP

NO_SUCH_PID = Path("/proc/sys/kernel/pid_max").read_text().strip()


@pytest.mark.parametrize("line, words", [
    (f"check --pid {NO_SUCH_PID}", [NO_SUCH_PID]),
    (f"watch --probes off --pid {NO_SUCH_PID}", [NO_SUCH_PID]),
    ("check --pid nginx", ["--pid", "nginx", "process id"]),
    ("check --pid 0", ["--pid", "process id"]),
    ("watch --duration soon", ["--duration", "soon", "30s"]),
    ("watch --duration -5s", ["--duration", "-5s", "30s"]),
    ("check --timeout 99999999999999999999h", ["--timeout", "30s"]),
    ("check --min-age 5parsecs", ["--min-age", "5parsecs", "30s"]),
    ("check --fail-on sometimes", ["sometimes", "proven"]),
    ("watch --probes some", ["some", "auto"]),
    ("check --duration 1s", ["--duration", "check"]),
    ("watch --preserve-status", ["--preserve-status", "COMMAND"]),
    ("watch --probes off -- /no/such/program", ["/no/such/program"]),
    ("chekc", ["chekc", "check"]),
    ("check --no-such-option", ["--no-such-option", "--help"]),
    ("report", ["--evidence"]),
])
def test_wrong_usage(hangsnoop, line, words):
    result = hangsnoop(*line.split())
    assert result.status == 3, result
    assert [word for word in words if word not in result.stderr] == [], result


@pytest.mark.parametrize("command", ["check", "watch"])
def test_without_root(unprivileged, ring, command):
    result = unprivileged(command, "--pid", ring.pid)
    assert result.status == 3 and "root" in result.stdout + result.stderr, result
    assert "sudo" in result.stdout + result.stderr, result


def test_help_and_version_need_no_root(unprivileged):
    usage, version = unprivileged("--help"), unprivileged("--version")
    assert (usage.status, version.status) == (0, 0)
    assert all(word in usage.stdout for word in ("check", "watch", "audit", "report", "doctor", "Exit"))
    assert version.stdout.startswith("hangsnoop ")


def test_doctor_names_what_is_missing(ring, hangsnoop, run, without_bpf):
    assert hangsnoop("doctor", "--pid", ring.pid).status == 0
    result = run([*without_bpf, "doctor", "--pid", ring.pid])
    assert result.status == 3 and "BPF" in result.stdout, result


@pytest.mark.parametrize("level, statuses", [("proven", [2, 0]), ("suspected", [2, 1]), ("risk", [2, 1])])
def test_fail_on_sets_the_status_and_hides_nothing(ring, target, program, check, level, statuses):
    suspect = target(program("join_cycle bystander"), "futex*2 pause")
    results = [check(hung, "--min-age", "0s", "--fail-on", level) for hung in (ring, suspect)]
    assert [result.status for result in results] == statuses
    assert [len(result.findings) for result in results] == [1, 1]


@pytest.mark.parametrize("line, accepted", [("{} a known bug\n", True),
                                            ("\ufeff\r\n  {} 2999-01-01 until the fix is out \r\n", True),
                                            ("{} 2001-01-01 long expired\n", False),
                                            ("0123456789abcdef another bug\n", False)])
def test_an_accepted_finding_prints_and_sets_no_status(ring, check, tmp_path, line, accepted):
    (tmp_path / "accept").write_text(line.format(check(ring).findings[0]["fingerprint"]))
    result = check(ring, "--accept", tmp_path / "accept")
    assert [found["accepted"] for found in result.findings] == [accepted], result
    assert result.status == (0 if accepted else 2)


def test_a_reader_that_leaves_early_is_no_error(target, program, run):
    """There are more findings than a pipe holds."""
    hung = target(program("crowd pairs 400"), "pause futex*400")
    result = run(["sh", "-c", '"$0" check --pid "$1" | head -1', HANGSNOOP, hung.pid])
    assert ("proven" in result.stdout, result.stdout.count("\n"), result.stderr) == (True, 1, ""), result
