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
    (f"why {NO_SUCH_PID}", [NO_SUCH_PID]),
    (NO_SUCH_PID, ["no process", NO_SUCH_PID]),
    (f"check -p {NO_SUCH_PID}", ["no process", NO_SUCH_PID]),
    ("why 0", ["'0'", "process id"]),
    ("why 99999999999", ["99999999999", "process id"]),
    ("why /usr/bin/sleep", ["/usr/bin/sleep", "process id", "unit"]),
    (f"why {NO_SUCH_PID} --observe briefly", ["--observe", "briefly", "30s"]),
    (f"check -p {NO_SUCH_PID} --observe 1s", ["--observe", "check"]),
    (f"why {NO_SUCH_PID} --deadline 1s", ["--deadline", "why"]),
    (f"check {NO_SUCH_PID}", ["--pid", "why"]),
])
def test_wrong_usage(hangsnoop, line, words):
    result = hangsnoop(*line.split())
    assert result.status == 3, result
    assert [word for word in words if word not in result.stderr] == [], result


@pytest.mark.parametrize("command", ["why", "check", "watch"])
def test_without_root(unprivileged, ring, command):
    result = unprivileged(command, "--pid", ring.pid)
    assert result.status == 3 and "root" in result.stdout + result.stderr, result
    assert "sudo" in result.stdout + result.stderr, result


def test_help_and_version_need_no_root(unprivileged):
    usage, version = unprivileged("--help"), unprivileged("--version")
    assert (usage.status, version.status) == (0, 0)
    assert all(word in usage.stdout for word in ("why", "check", "run", "watch", "audit", "report", "doctor"))
    assert "Exit" in usage.stdout
    assert version.stdout.startswith("hangsnoop ")


def test_each_way_to_name_a_process_asks_the_same(target, hangsnoop):
    one, other = (target(["sleep", "1000"], "sleep").pid for _ in range(2))
    for words in ([one, other], ["why", one, other], ["why", "-p", one, "--pid", other, "--observe", "0"]):
        result = hangsnoop(*words, "--json")
        assert (result.status, result.records[-1]["command"]) == (0, "why"), result
        assert sum(wait["count"] for wait in result.select("wait")) == 2, result


def test_a_unit_is_a_target_too(guest):
    guest.run("systemd-run --unit napper --service-type exec sleep 1000")
    for words in (["why", "napper"], ["napper.service"]):
        result = guest.hangsnoop(*words, "--json")
        assert [wait["thread"]["unit"] for wait in result.select("wait")] == ["napper.service"], result


def test_why_prints_the_findings_and_exits_as_check_does(ring, hangsnoop, check):
    result = hangsnoop("why", "--json", ring.pid)
    assert (result.status, [found["id"] for found in result.findings]) == (2, [check(ring).findings[0]["id"]])


def test_why_does_not_wait_to_learn_an_age(target, program, run, without_bpf):
    suspect = target(program("join_cycle bystander"), "futex*2 pause")
    result = run([*without_bpf, "why", "--json", "--min-age", "1h", "--timeout", "2h", suspect.pid])
    assert (result.status, result.select("coverage", blind=True)) == (0, []), result
    assert result.select("wait", state="blocked") and result.select("coverage", subject="the age of a wait")


def test_the_evidence_of_a_scoped_check_can_answer_why(target, check, hangsnoop, tmp_path):
    healthy = target(["sh", "-c", "sleep 1000 | cat"], "wait sleep read")
    plain, saving = check(healthy), check(healthy, "--evidence", tmp_path / "saved")
    assert [record | {"time": 0} for record in saving.records] == [
        record | {"time": 0} for record in plain.records]
    assert not hangsnoop("report", "--json", tmp_path / "saved").select("wait")
    result = hangsnoop("report", "--json", "--why", tmp_path / "saved")
    assert (result.status, sum(wait["count"] for wait in result.select("wait"))) == (0, 3), result
    assert all(wait["thread"]["stack"] for wait in result.select("wait")), result


def test_report_says_when_the_evidence_cannot_answer_why(target, program, watch, hangsnoop, tmp_path):
    hung = target(["sh", "-c", 'sleep 1000 | cat & "$@"; :', "-", *program("mutex_ring")],
                  "wait sleep read futex*3")
    watch("--probes", "off", "--pid", hung.pid, "--evidence-dir", tmp_path / "saved").wait_for("finding")
    result = hangsnoop("report", "--json", "--why", next((tmp_path / "saved").iterdir()))
    assert result.select("wait") and result.select("coverage", subject="waits outside the findings"), result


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
