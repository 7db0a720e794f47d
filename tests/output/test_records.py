"""JSON, text and the exit status."""
import os
import pty
import re
import subprocess

import pytest

from support.made_up import (BLIND, BLURRED, HOSTILE, HOSTILE_GAP, HOSTILE_SHOWN, ago, hostile_finding,
                             job_cycle, lock_leak)

CONTRACT = {"schema", "time", "type", "id", "fingerprint", "host", "boot_id", "accepted", "kind", "certainty",
            "summary", "pids", "units", "chain", "since", "since_is_lower_bound", "ends", "timeline",
            "unblock", "fix"}


def test_even_an_empty_finding_has_every_field(check):
    result = check(job_cycle(chain=[], pids=[], units=[], unblock="", unblock_effect=None))
    finding, summary = result.records
    assert CONTRACT <= set(finding)
    assert [finding[name] for name in ("chain", "pids", "units", "timeline", "unblock")] == [[]] * 4 + [""]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", finding["time"])
    assert (summary["type"], summary["complete"], summary["schema"]) == ("summary", True, 1)
    assert "command_status" not in summary


def test_nodes_timeline_and_end(check):
    deadline = ago(minutes=-1)
    cycle, leak = check(job_cycle(ends=deadline), lock_leak()).findings
    assert cycle["ends"] == deadline
    assert cycle["unblock"] == "kill 4107  # cancelling job 877 would leave exporter.service down"
    assert {"exe", "cgroup", "ns_pid"} <= set(cycle["chain"][2]["from"])
    assert [frame["function"] for frame in leak["chain"][0]["from"]["stack"]][-2:] == ["fork", "main"]
    assert [(event["event"], event["tid"], event["skipped"]) for event in leak["timeline"]][1:3] == [
        ("fork-lock", 902, False), ("fork-unlock", 902, True)]


@pytest.mark.parametrize("certainties, gaps, fail_on, status", [
    ([], [], "risk", 0), ([], [BLURRED], "risk", 0), ([], [BLIND], "risk", 3),
    (["risk"], [], "risk", 1), (["suspected"], [BLIND], "risk", 1), (["risk", "proven"], [BLIND], "risk", 2),
    (["risk"], [], "suspected", 0), (["suspected"], [], "proven", 0), (["suspected"], [BLIND], "proven", 3),
])
def test_exit_status(check, certainties, gaps, fail_on, status):
    findings = [job_cycle(number, certainty=certainty) for number, certainty in enumerate(certainties)]
    result = check(*findings, gaps=gaps, fail_on=fail_on)
    assert (result.status, len(result.findings)) == (status, len(certainties))
    assert result.records[-1]["complete"] == (BLIND not in gaps)


def test_no_scan_is_not_health(reporter):
    result = reporter(format="text").finish()
    assert result.status == 3 and "no scan was finished" in result.stdout


def test_text_of_a_job_cycle(check):
    assert check(job_cycle(), format="text").stdout == """\
DEADLOCK (proven)  exporter.service is down and cannot start: for 13d 4h, and no timeout will end it

  sync.service     start job 812 is running, and waits for pid 4100 (sync.sh)
  pid 4100         waits for its child, pid 4107 (systemctl try-restart exporter)
  pid 4107         waits for job 877
  exporter.service start job 877 waits for job 812: After=sync.service (/etc/systemd/system/exporter.service:3)

  Also stuck  sync.timer has missed 18,960 runs
  Unblock     kill 4107
              # cancelling job 877 would leave exporter.service down
  Fix         call systemctl with --no-block in sync.sh; set TimeoutStartSec= in sync.service
  Finding     job-cycle, id 0000000000000001, fingerprint 0000000000abc001, site 6c422770d9c88b87

Findings: 1 proven. Examined 212 processes, 1,840 threads, 2 jobs.
"""  # noqa: E501


def test_text_of_stacks_timeline_and_victims(check):
    text = check(lock_leak(), format="text").stdout
    assert "__lll_lock_wait_private < __malloc_fork_lock_parent < fork < main\n" in text
    assert "malloc_trim < walk x3 < (cut short)\n" in text
    assert "+0.000080s thread 902 of pid 900 skipped releasing" in text
    assert "Also stuck  thread 910 (worker) waits for the main arena (1,000 alike)\n" in text


def test_text_says_that_none_was_found_only_if_nothing_can_hide(check):
    assert check(format="text").stdout == (
        "No deadlock or stall found. Examined 212 processes, 1,840 threads, 2 jobs. "
        "If something hangs, `hangsnoop why PID` says what it waits for.\n")
    blind = check(format="text", gaps=[BLIND]).stdout
    assert "NOT SEEN  pid 7: its memory cannot be read\n  Remedy      run as root\nINCOMPLETE" in blind
    assert "No deadlock" not in blind


@pytest.mark.parametrize("environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False),
                                                   ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(check, environment, coloured):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs):
        check(job_cycle(), format="text", popen={"stdout": theirs, "env": environment})
        assert screen.read(4096).startswith(b"\033[1;31mDEADLOCK" if coloured else b"DEADLOCK")


@pytest.mark.parametrize("format", ["text", "json", "dot", "html"])
def test_hostile_names_stay_printable(check, format):
    output = bytes(check(hostile_finding(), gaps=[HOSTILE_GAP], host=HOSTILE, format=format).output).decode()
    assert "\u00e9" in output
    assert all(line.isprintable() and not line.startswith("touch") for line in output.split("\n"))


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_name_cannot_leave_the_comment(check, tmp_path, shell):
    finding, = check(hostile_finding()).findings
    assert finding["summary"] == HOSTILE_SHOWN
    assert subprocess.check_output([shell, "-c", finding["unblock"]], cwd=tmp_path) == b"unblocked\n"
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("findings, status", [([], 3), ([job_cycle()], 2)])
@pytest.mark.parametrize("format", ["json", "html"])
def test_a_failed_write_is_an_error(check, findings, status, format):
    with open("/dev/full", "w") as full:
        result = check(*findings, format=format, popen={"stdout": full})
    assert result.status == status
    assert result.stderr.count("standard output: records were lost: No space left on device") == 1
