"""Evidence that a release saved in a guest, in each version of the format, against what it printed then.

A sample is never rewritten: a later hangsnoop must read it as it is."""
import json

import pytest

from support import ROOT
from support.browser import Browser
from support.hangs import assert_clean, functions, only_finding

LEAK, CYCLE = (ROOT / f"tests/evidence/v1-{kind}.json" for kind in ("fork-lock-leak", "job-cycle"))


def identity(finding):
    return finding["id"], finding["fingerprint"], finding["since"], finding["ends"]


def test_version_1_of_a_leaked_fork_lock(hangsnoop):
    finding = only_finding(hangsnoop("report", "--json", LEAK), "fork-lock-leak")
    assert identity(finding) == (
        "b3307d3572ca0d23", "eedd06b650e0eb5b", "2026-12-26T04:45:48.014602Z", "never")
    assert [(event["event"], event["tid"], event["flag"]) for event in finding["timeline"]] == [
        ("malloc-init", 182, 1), ("fork-lock", 182, 1), ("fork-unlock", 182, 0), ("malloc-init", 183, 1)]
    assert "malloc_trim trim late_thread" in functions(finding)
    assert "__malloc_fork_lock_parent fork" in functions(finding)


def test_version_1_of_a_job_cycle(hangsnoop):
    finding = only_finding(hangsnoop("report", "--json", CYCLE), "job-cycle")
    assert identity(finding) == (
        "50a768ad2ef3cde0", "ca8e0a5c7ef6c4fb", "2026-12-26T04:46:00.776045Z", "never")
    assert [link["from"].get("exe") or link["from"]["unit"] for link in finding["chain"]] == [
        "sync_a.service", "/usr/bin/dash", "/usr/bin/systemctl", "sync_b.service", "sync_a.timer"]
    assert (finding["chain"][3]["file"], finding["chain"][3]["line"]) == (
        "/etc/systemd/system/sync_b.service", 4)
    assert [event["unit"] for event in finding["timeline"] if event.get("program") == "systemctl"] == [
        "sync_b.service"]


def test_version_1_of_a_deadlock_under_a_posix_timer(hangsnoop):
    """It keeps one timer for each process, and not a list."""
    result = hangsnoop("report", "--json", ROOT / "tests/evidence/v1-posix-timer.json")
    assert identity(only_finding(result, "lock-cycle")) == (
        "2ac811499e631d64", "613da1422b1c7975", "2026-12-27T11:36:05.122303Z", "2026-12-27T12:36:05.061819Z")
    assert not result.select("coverage")


def test_version_1_of_a_false_proof_is_corrected(hangsnoop):
    """Its writer took a poll of a pipe's write end for a read."""
    assert_clean(hangsnoop("report", "--json", ROOT / "tests/evidence/v1-healthy-poll.json"))


def test_version_1_of_an_answer(hangsnoop):
    first = hangsnoop("report", "--json", ROOT / "tests/evidence/v1-why-stopped-holder.json").records[0]
    assert first["thread"]["pid"] == 186
    assert (first["cause"]["type"], first["cause"]["node"]["pid"]) == ("stopped", 184)


def test_version_1_of_hangs_in_python_java_and_go(hangsnoop):
    python, java, go = hangsnoop("report", "--json", ROOT / "tests/evidence/v1-languages.json").findings
    assert [(finding["id"], finding["fingerprint"], finding["site"]) for finding in (python, java, go)] == [
        ("de4934ac08be6748", "998f4532ea22df1d", "1401533fe47360a2"),
        ("608634fc8e700652", "9cc46c5b377e0cb4", "10eb6f4b53bc4e79"),
        ("16409d26d1c728a8", "5f95e0d92a0cd387", "ef0a69b4f5734570")]
    assert any("goroutine" in link["from"] for link in java["chain"] if link["victim"])


def test_version_1_of_stalled_and_dropped_jobs(hangsnoop):
    findings = hangsnoop("report", "--json", ROOT / "tests/evidence/v1-systemd.json").findings
    assert [(finding["kind"], finding["id"], finding["fingerprint"]) for finding in findings] == [
        ("job-cycle", "5811ec01a403623e", "d4d8a689339ddcac"),
        ("timer-starved", "5f980942ac37f248", "dc2b8d58fb1205a4"),
        ("job-stalled", "001f15035fb95306", "30d8e403e1fb6768"),
        ("job-dropped", "eeae90c1dfd19c64", "6ec35a9adcdfd29e"),
        ("job-cycle", "ebeae5c0b98e10d5", "2d7e71b6a6bd651f"),
        ("unit-abandoned", "88d85590cf940dc8", "34df9481067c230e"),
        ("job-stalled", "07a44a0363a8fe85", "77bdf2f134a9812a")]
    assert "looks for /run/db.ready" in findings[-1]["summary"]
    assert ">>> 'no-such-directive 1'" in findings[-2]["log"]


def test_a_unit_named_after_its_host_keeps_its_fingerprint(hangsnoop, tmp_path):
    named, copy = tmp_path / "named.json", tmp_path / "copy.json"
    named.write_text(CYCLE.read_text().replace("sync_b.", "mon@db7.").replace('"guest"', '"db7.example.org"'))
    plain = only_finding(hangsnoop("report", "--json", named), "job-cycle")
    for arguments in [named, "--redact", "--evidence", copy], [copy], [copy, "--redact"]:
        result = hangsnoop("report", "--json", *arguments)
        finding = only_finding(result, "job-cycle")
        assert identity(finding) == identity(plain) and "mon@HOST.service" in finding["units"]
        assert "db7" not in result.stdout + copy.read_text()


def test_accept_and_metrics(hangsnoop, tmp_path):
    (tmp_path / "accept").write_text("ca8e0a5c7ef6c4fb\n")
    result = hangsnoop("report", "--json", CYCLE, "--accept", "accept", "--metrics-file", "out", cwd=tmp_path)
    assert (result.status, [finding["accepted"] for finding in result.findings]) == (0, [True]), result
    assert 'fingerprint="ca8e0a5c7ef6c4fb"' in (tmp_path / "out").read_text()


def test_min_age_is_the_saved_one_unless_given(hangsnoop, tmp_path):
    """Without its client's jobs, the cycle is only a job that has slept for a second."""
    document, stalled = json.loads(CYCLE.read_text()), tmp_path / "stalled.json"
    document["processes"][-1]["client"] = {"fact": "known"}
    stalled.write_text(json.dumps(document))
    assert hangsnoop("report", stalled).status == 0
    result = hangsnoop("report", "--json", stalled, "--min-age", "0s")
    only_finding(result, "job-stalled", "suspected")
    assert result.select("coverage", reason="not-examined", blind=True)


@pytest.mark.unsanitized
def test_the_pages_show_the_cycle_the_timeline_and_the_stacks(hangsnoop, family, tmp_path):
    browser, page = Browser(family, tmp_path / "profile"), tmp_path / "page.html"
    for sample, boxes, texts in [(LEAK, 5, ["ptmalloc_init < malloc_trim < trim < main", "#2  malloc_trim"]),
                                 (CYCLE, 5, ["After=sync_a.service", "sync_b.service became inactive"])]:
        page.write_bytes(hangsnoop("report", sample, "--format", "html").output)
        browser.open(page)
        assert browser.evaluate("document.querySelectorAll('svg .node').length") == boxes
        visible = browser.evaluate("document.body.innerText")
        assert all(text in visible for text in texts) and "no timeout will end it" in visible
        assert not browser.seen("Log.entryAdded")


@pytest.mark.parametrize("name, ways_out", [
    ("storage", ["dmsetup resume journal", "echo '7:", "echo max", "fsfreeze -u /mnt/backed", "kill -KILL"]),
    ("servers", ["echo 1", "echo 1", "kill -CONT", "kill -KILL", "kill ", "kill ", "umount -f"]),
])
def test_waits_inside_the_kernel_replay_to_their_ways_out(hangsnoop, name, ways_out):
    result = hangsnoop("report", "--json", ROOT / f"tests/evidence/v1-kernel-{name}.json")
    commands = sorted(finding["unblock"] for finding in result.findings)
    assert [command[:len(start)] for command, start in zip(commands, ways_out, strict=True)] == ways_out
